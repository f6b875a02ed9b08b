"""Random programs in C, C++ and Fortran, built plainly and with forced hints, and compared.

    terms     the values, arrays and routines that programs are made of
    grammar   chooses a program, whose features combine at random
    syntax    what a language must spell; c_family and fortran do
    batch     builds and runs many programs at once
"""
