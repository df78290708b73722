import pytest
import torch
import transformers

import spanloom
from spanloom import SpanloomError
from spanloom.tagging.passages import Passage
from tests.encoders import ENGLISH, make_encoder
from tests.helpers import FIT, TEXT, python

pytestmark = pytest.mark.filterwarnings("ignore::spanloom.SpanloomWarning")


def hub_tagger(folder, names, spaced=True, favourite=None):
    labels = {"id2label": dict(enumerate(names)), "initializer_range": 0.5}
    make_encoder(folder, spaced=spaced, head="AutoModelForTokenClassification", **labels)
    if favourite:
        model = transformers.AutoModelForTokenClassification.from_pretrained(folder)
        model.classifier.weight.data.zero_()
        model.classifier.bias.data[names.index(favourite)] = 9
        model.save_pretrained(folder)
    return f"hf:{folder}"


def test_a_converted_model_scores_each_word_as_the_original_scores_its_first_piece(tmp_path):
    names = ["B-PER", "I-PER", "O", "B-LOC", "I-LOC"]
    tagger, text = spanloom.load(hub_tagger(tmp_path / "ner", names)), "Orla Venn flew, to Zelvin."
    encoded = transformers.AutoTokenizer.from_pretrained(tmp_path / "ner")(text, return_tensors="pt")
    with torch.no_grad():
        logits = transformers.AutoModelForTokenClassification.from_pretrained(tmp_path / "ner")(
            **encoded
        ).logits
    firsts = [encoded.word_ids().index(word) for word in range(7)]
    tags = [names.index(name) for name in spanloom.info(tagger).transitions[0].tags]
    ours = tagger._pipeline.decoder.scores([Passage(text)])[0]
    assert ours == pytest.approx(logits[0, firsts][:, tags].numpy(), abs=1e-4)


@pytest.mark.parametrize(
    ("names", "favourite", "want"),
    [
        (["O", "B-PER", "I-PER"], "B-PER", ["Orla", "Venn", "flew"]),
        (["O", "I-PER"], "I-PER", ["Orla Venn flew"]),
        (["O", "PER"], "PER", ["Orla Venn flew"]),
        (["NOUN", "VERB"], "NOUN", ["Orla", "Venn", "flew"]),
        (["B", "I"], "I", ["Orla Venn flew"]),
        (["O", "B-PER", "M-PER", "E-PER", "S-PER"], "M-PER", ["Orla Venn flew"]),
        (["O", "B-PER", "I-PER", "L-PER", "U-PER"], "U-PER", ["Orla", "Venn", "flew"]),
    ],
)
def test_tag_names_in_any_scheme(tmp_path, names, favourite, want):
    tagger = spanloom.load(hub_tagger(tmp_path / "ner", names, favourite=favourite))
    assert [span.text for span in tagger.tag("Orla Venn flew").spans] == want


def test_it_is_converted_once_and_reads_to_the_end_of_a_long_text(cli, tmp_path):
    name = hub_tagger(tmp_path / "ner", ["O", "B-PER", "I-PER"], spaced=False, favourite="B-PER")
    assert cli("tag", name, "--text", TEXT).out.count('"PER"') == 7
    code = "import sys, spanloom; tagger = spanloom.load(sys.argv[1]);"
    code += "print(tagger.manifest['units'], len(tagger.tag('\\u554a' * 3000).spans), 'torch' in sys.modules)"
    assert python(code, name).split() == ["characters", "3000", "False"]
    assert "converted from" in cli("info", name).out


def test_it_teaches_with_raw_text_alone_and_can_be_continued(tmp_path):
    name = hub_tagger(tmp_path / "ner", ["O", "B-PER", "I-PER"], favourite="B-PER")
    student = spanloom.distill(name, raw=[doc.text for doc in ENGLISH], settings=FIT | {"epochs": 20})
    assert [span.text for span in student.tag("Orla Venn flew").spans] == ["Orla", "Venn", "flew"]
    assert spanloom.train(ENGLISH, init=name, settings={"epochs": 1}).labels == ("LOC", "ORG", "PER")


@pytest.mark.parametrize("head", ["AutoModelForMaskedLM", "AutoModelForSequenceClassification"])
def test_another_kind_of_model_is_refused(tmp_path, head):
    with pytest.raises(SpanloomError, match="not a token-classification model"):
        spanloom.load(f"hf:{make_encoder(tmp_path / 'other', head=head)}")
