"""Short answers in words: names, dates, numbers and phrases."""
