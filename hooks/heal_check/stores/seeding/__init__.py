"""Builds seeds by running `setup`, and keeps them."""
