"""The tests of a CTest folder.

GoogleTest and Catch2 binaries among them are opened up into cases. Every other test is run by ctest
itself, so that all its properties and fixtures mean just what they do there.
"""
