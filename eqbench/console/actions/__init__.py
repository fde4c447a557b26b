"""What a user can do, with a module for each topic.

An action is a function that takes an `Actor`, the row that it acts on, and a valid form where it has fields. The form
states their types, defaults and limits: a page shows it, the API makes a request schema from it, and a command makes
flags from it. The action checks the rest, makes the change in one transaction, and logs it.
"""
