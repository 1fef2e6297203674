ww_add_pytest(compatibility test_releases.py)
