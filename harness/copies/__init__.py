"""The search for copies of real images, whole or partial. It never sees who is a member."""
