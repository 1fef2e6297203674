ww_add_pytest(limits test_limits.py)
