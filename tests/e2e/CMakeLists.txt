wg_add_pytests(e2e)
