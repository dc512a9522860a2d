from scripts.write_command_reference import PAGE, reference


def test_the_reference_of_commands_is_current():
    assert PAGE.read_text(encoding="utf-8") == reference(), "run: python -m scripts.write_command_reference"
