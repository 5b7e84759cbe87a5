"""A file for each measurement: its result type, its tasks and its pooling over folds."""
