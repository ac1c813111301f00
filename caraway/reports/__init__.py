"""A period of a pool, as one page for those who do not use Caraway."""
