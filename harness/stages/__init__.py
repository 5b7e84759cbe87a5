"""The work of each kind of task. Stages are apart so that editing one reruns no other."""
