from pit_tui.export.modelfile import build_modelfile, build_ollama_template
from pit_tui.models.prompts import ChatFormat
from pit_tui.models.tokenizer import ChatTokenizer


def test_ollama_stops_where_a_turn_ends(models):
    assert 'PARAMETER stop "<end_of_turn>"' in build_modelfile("a.gguf", ChatTokenizer(models["gemma3"]).chat_format)


def test_the_ollama_template_has_the_default_system_prompt_and_no_second_bos(models):
    assert build_ollama_template(ChatTokenizer(models["smollm"]).chat_format) == (
        "{{ if .System }}<|im_start|>system\n{{ .System }}<|im_end|>\n<|im_start|>user\n"
        '{{ else }}<|im_start|>system\nBe {{ `"` }}kind{{ `"` }}.<|im_end|>\n<|im_start|>user\n{{ end }}'
        '{{ range .Messages }}{{ if eq .Role "user" }}{{ .Content }}{{ else if eq .Role "assistant" }}'
        "<|im_end|>\n<|im_start|>assistant\n{{ .Content }}<|im_end|>\n<|im_start|>user\n{{ end }}{{ end }}"
        "<|im_end|>\n<|im_start|>assistant\n"
    )
    assert "<|bos|>" not in build_ollama_template(ChatTokenizer(models["llama3"]).chat_format)


def test_without_a_system_role_the_system_prompt_opens_the_first_message():
    template = "{% for m in messages %}{{ raise_exception('no') if m.role == 'system' }}[{{ m.content }}]{% endfor %}"
    chat_format = ChatFormat(template=template, bos="", eos="</s>", adds_bos=False, controls=())
    assert build_ollama_template(chat_format).startswith("{{ if .System }}[{{ .System }}\n\n{{ else }}[{{ end }}")
