"""`harness gpu`: does each stage give the same on a card as on the CPU, and how fast is it?"""
