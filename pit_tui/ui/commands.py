"""The command palette's entries."""

PANE_COMMANDS = {
    "Documents": {
        "browse_files": "Browse for documents",
        "add_samples": "Try the samples",
        "remove_document": "Remove the document",
    },
    "Questions": {
        "generate_questions": "Write questions",
        "add_question": "Add a question",
        "undo_edit": "Undo the last change to the questions",
        "import_questions": "Import questions",
        "export_questions": "Export the questions",
    },
    "Train": {
        "toggle_training": "Train, pause or resume",
        "choose_model": "Choose the model",
        "choose_recipe": "Choose the recipe",
        "toggle_overlay": "Overlay earlier runs",
    },
    "Quiz": {"app.show_pane('Practice')": "Quiz me", "retrain_misses": "Teach the misses again"},
    "Chat": {
        "clear_chat": "New chat",
        "queue_question": "Teach the last question in the next run",
        "correct_answer": "Correct the last answer",
        "toggle_open_book": "Open book, on or off",
        "toggle_compare": "Compare with the untrained model",
    },
    "Export": {"export_model": "Export the model"},
}
"""For each step, the title of each of its pane's actions."""
