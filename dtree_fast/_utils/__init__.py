"""Small tools that know nothing of trees."""
