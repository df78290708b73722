"""A language model's first draft, through the OpenAI chat protocol."""
