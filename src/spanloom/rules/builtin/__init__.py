"""Ready-made expressions for Chinese text.

A model stores the expression itself, so a change here reaches only the models made after it.
Every repeat has a bound, which keeps the time linear in the text.
"""

from spanloom.rules.builtin import dates, identifiers, money

BUILTIN = {
    "date": dates.DATE,
    "time": dates.TIME,
    "datetime": dates.DATETIME,
    "money": money.MONEY,
    "phone": identifiers.PHONE,
    "id-number": identifiers.ID_NUMBER,
    "card-number": identifiers.CARD_NUMBER,
    "email": identifiers.EMAIL,
    "plate": identifiers.PLATE,
}
NEED_DIGITS = "phone", "id-number", "card-number", "plate"

# Each test of a check digit, and the score of a match that fails it. Far fewer numbers have the form of an
# identity number than of a card's, so that form is the better evidence.
CHECKS = {
    "id-number": (identifiers.passes_id_check, 0.6),
    "card-number": (identifiers.passes_luhn_check, 0.5),
}
