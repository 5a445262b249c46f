def letters(response):
    return sum(map(str.isalpha, response))
