from tiny import run_cli_json


def test_doctor_names_the_model_for_this_computer():
    checks = {check["subject"]: check for check in run_cli_json("doctor")}
    assert "Instruct" in checks["Model"]["finding"]
    assert not checks["llama-cpp-python"]["remedy"]
