"""Everything in the synthetic set: its images, its text, and what could not be examined.

The loader of real data passes over what is no image of a patient. Here nothing is passed over,
since all of it would leave the hospital.
"""
