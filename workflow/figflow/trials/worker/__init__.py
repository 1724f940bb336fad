"""What runs inside a point's process. It imports only torch and the standard library.

The user's interpreter may be older than figflow's, so this package keeps to Python 3.10.
"""
