"""The private store: who changed what, the contents kept, and what each conversation remembers."""
