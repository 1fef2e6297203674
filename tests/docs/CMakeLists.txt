ww_add_pytest(docs test_manual.py)
