from ui_harness import open_app, press_keys, submit_text

from pit_tui.schemas.events import ExportCompleted


async def test_the_highlighted_kind_is_exported_and_its_command_is_copied(trained_workspace, worker, tmp_path):
    output_path = tmp_path / "mine.gguf"
    commands = [f"llama-cli -m {output_path}"]
    worker.events = [ExportCompleted(export=None, path=str(output_path), card="", commands=commands)]
    async with open_app(trained_workspace, "f6", "down", "tab") as pilot:
        await submit_text(pilot, str(output_path))
        [request] = worker.requests
        assert (request.format, request.quant, request.output_path) == ("gguf", "Q4_K_M", output_path)
        await press_keys(pilot, "shift+tab", "c")
        assert pilot.app.clipboard == commands[0]
