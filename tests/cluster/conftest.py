import pytest

from cluster.cli import main


@pytest.fixture
def crosscam(capsys):
    """Run the command in this process, and return what it printed."""

    def run(*arguments, status=0):
        with pytest.raises(SystemExit) as ended:
            main([str(argument) for argument in arguments])
        printed = capsys.readouterr()
        assert ended.value.code == status, printed
        if status == 1:
            assert printed.err.count("\n") == 1
        return printed.out + printed.err

    return run
