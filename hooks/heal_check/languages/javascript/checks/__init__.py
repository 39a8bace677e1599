"""Reads what a JavaScript or TypeScript test checks."""
