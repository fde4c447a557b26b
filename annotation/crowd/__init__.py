"""Handles how raters join and leave: links, entry from a platform, consent, languages and pay."""
