# Written by smisum learn.
words: 18
learned: learned.model.json
