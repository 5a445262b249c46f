"""Read rows from files, as harnesses write them and people save them.

    a name -> Source -> Records -> Input, which knows the columns -> Episodes
    sources   formats/             inputs, columns, layouts          episodes

A new file format goes in `formats/`. A new harness is a row of the table in `layouts.py`.
"""
