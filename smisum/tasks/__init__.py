"""What smisum does with one spec: load its inputs, resolve them to a job, and run a task."""
