import pytest

from tests.library import REF, lines
from turgit.errors import ValidationError
from turgit.privacy import secrets
from turgit.session import sleep
from turgit.store import settings
from turgit.tasks import board
from turgit.tasks.edit import write_note
from turgit.tasks.handover import handover
from turgit.team import agents

BODY = "Zq7x" * 9
TOKEN = "gh" + "p_" + BODY


def key(kind, head=""):
    label = f"{kind}PRIVATE" + " KEY"
    return f"-----BEGIN {label}-----\n{head}{BODY}\n{BODY}\n-----END {label}-----"


SECRETS = {
    "github": TOKEN,
    "github fine-grained": "github" + "_pat_" + BODY,
    "gitlab": "gl" + "pat-" + BODY,
    "anthropic": "sk" + "-ant-api03-" + BODY,
    "stripe": "sk" + "_live_" + BODY,
    "aws": "AK" + "IA" + BODY[:16].upper(),
    "slack": "xo" + "xb-" + BODY,
    "jwt": ".".join(["ey" + "J" + BODY] * 2 + [BODY]),
    "rsa key": key("RSA "),
    "encrypted key": key("RSA ", "Proc-Type: 4,ENCRYPTED\nDEK-Info: AES-128-CBC,00\n\n"),
    "key in JSON": key("").replace("\n", "\\n"),
    "url": "postgres://app:" + BODY + "@db.example.invalid/app",
    "url with no user": "redis://:" + BODY + "@cache.example.invalid",
    "url with an @ in the password": "https://app:a@" + BODY + "@example.invalid/",
    "token after an escaped newline": "first\\n" + TOKEN,
    "token in a variable": "export GITHUB_TOKEN=" + TOKEN,
    "github app": "gh" + "s_123456_" + ".".join(["ey" + "J" + BODY] * 2 + [BODY]),
    "header in JSON": '{"Authorization": "Bearer ' + BODY + '"}',
    "header in escaped JSON": '{\\"Authorization\\":\\"Bearer ' + BODY + '\\"}',
    "header in lower case": "authorization: bearer " + BODY,
    "header in code": "headers['Authorization'] = 'token " + BODY + "'",
    "basic": "Authorization: Basic " + BODY + "==",
    "aws in JSON": '"SecretAccessKey": "' + (BODY * 2)[:40] + '"',
    "aws session": "AWS_SESSION_TOKEN=" + BODY * 5,
    "token as a url's user": "https://" + BODY + "@git.example.invalid/team/repo.git",
    "gitlab routable": "gl" + "pat-" + BODY + ".01." + BODY[:9],
    "slack rotating": "xo" + "xe.xo" + "xp-1-" + BODY,
    "slack app": "xa" + "pp-1-" + BODY,
    **{
        shape: shape.replace("VALUE", BODY)
        for shape in (
            "https://example.invalid/api?access_token=VALUE",
            "jdbc:postgresql://db/app?user=a&password=VALUE",
            "jdbc:sqlserver://db;user=a;password=VALUE",
            "https://me@corp.example:VALUE@example.invalid/x",
            "Authorization: VALUE",
            "Authorization: ApiKey VALUE",
            "Authorization: Bot VALUE",
            "[(b'authorization', b'Bearer VALUE')]",
            "map[Authorization:[Bearer VALUE]]",
            'http.Header{"Authorization":[]string{"Bearer VALUE"}}',
            '"Authorization"=>"Bearer VALUE"',
            '"Authorization": ["Bearer VALUE"]',
        )
    },
    "token after an encoded character": "next=x%3D" + TOKEN,
    "token after Chinese": "令牌是" + TOKEN,
    "token after tput sgr0": "\x1b(B" + TOKEN,
    "token shortened by unittest": f"{{'token': '{TOKEN[:32]}[89 chars]yy'}}",
    "token shortened by pytest": f"'{TOKEN[:14]}...{BODY[:12]}'",
    "bedrock": "AB" + "SK" + BODY * 3,
    **{
        prefix: prefix + BODY
        for prefix in (
            "gldt-",
            "glrt-",
            "glcbt-",
            "glptt-",
            "glagent-",
            "gloas-",
            "xwfp-",
            "whsec_",
            "sk_org_",
        )
    },
    **{prefix: prefix + BODY for prefix in ("GOCSPX-", "ya29.", "gsk_", "xai-", "pplx-", "r8_", "nvapi-")},
}

HARMLESS = [
    "authorization = buildOAuth2AuthorizationHeader(request)",
    "Authorization: docs/security/oauth2-authorization-flow.md",
    "Authorization: Bot permissions-are-checked-elsewhere",
    "https://example.invalid/?access_token=YOUR_ACCESS_TOKEN_HERE&password=PASSWORD",
    'f"/login?password={password}&token={token}"',
    "user=form.user;password=form.password",
    "a token starts with ghp_... or sk-learn-like...",
    "3f786850e387550fdab836ed7e6dc881de23001b",
    "123e4567-e89b-12d3-a456-426614174000",
    "src/task-management-and-the-long-name-of-a-module/sk-learn.py",
    "ssh://git@example.invalid:22/team/repo.git",
    "http://localhost:8080/users/a@example.invalid",
    "http://localhost:8080?email=a@example.invalid",
    '{"url":"http://localhost:8080","owner":"a@example.invalid"}',
    "postgres://app:${PASSWORD}@db/app",
    "password = read_password(prompt)",
    "Authorization: Bearer $TOKEN",
    "Authorization: Basic authentication is off",
    '{"Authorization": f"Bearer {token}"}',
    "https://a-rather-long-name-of-a-user@example.invalid/repo.git",
    "xai-explainability-report-for-the-model.md",
    "fw_update_for_the_second_generation_board",
    "secret_access_key = settings.credentials.secret_access_key",
]


@pytest.mark.parametrize("secret", SECRETS.values(), ids=SECRETS)
def test_a_well_known_shape_is_masked(secret):
    masked, found = secrets.mask(f"before {secret} after")
    assert found and BODY[:8].lower() not in masked.lower()
    assert masked.startswith("before ") and masked.endswith(" after")
    assert secrets.mask(masked) == (masked, [])


@pytest.mark.parametrize("text", HARMLESS)
def test_hashes_paths_and_code_are_left_alone(text):
    assert secrets.mask(text) == (text, [])


def test_a_secret_that_only_its_key_gives_away_is_masked_in_parsed_json(team):
    value = {"headers": {"Authorization": f"Bearer {BODY}"}, "SecretAccessKey": (BODY * 2)[:40]}
    stored = team.alice(board.put, key="request", value=value)["value"]
    assert stored == {"headers": {"Authorization": "Bearer [REDACTED]"}, "SecretAccessKey": "[REDACTED]"}


def test_a_header_with_a_list_of_values_is_masked_in_parsed_json(team):
    stored = team.alice(board.put, key="request", value={"Authorization": [f"Bearer {BODY}"]})["value"]
    assert stored == {"Authorization": ["Bearer [REDACTED]"]}


def test_no_way_of_storing_text_puts_a_secret_into_history(team):
    text, alice = f"use {TOKEN} here", team.alice
    for write in (
        lambda: alice.start("A", text, objective=text, work_items=[text], labels=[text], expect=text),
        lambda: alice.update(breadcrumbs=[text]),
        lambda: alice(write_note, content="x" * 35 + " " + text),
        lambda: alice(handover.hand_over, note=text),
        lambda: alice(agents.register, harness=text, capabilities=[text]),
        lambda: alice.load(lines({"task_id": "B", "title": "T", "x": {text: [text]}})),
        lambda: alice(sleep.sleep, text),
    ):
        write()
        assert alice.warned("secret")
    assert BODY[:8] not in team.out("log", "-p", REF)
    assert not any(BODY[:8].encode() in path.read_bytes() for path in team.local.iterdir())


def test_a_secret_in_a_command_is_refused(team):
    error = team.refused(ValidationError, team.alice.create, "A", baseline=f"deploy --token {TOKEN}")
    assert TOKEN not in error.message + error.hint


def test_a_target_is_never_masked_into_another_path(team):
    path = f"fixtures/{TOKEN}.json"
    try:
        assert team.alice.start("A", target_files=[path])["target_files"] == [path]
    except ValidationError:
        assert team.project.tip() is None


def test_masking_can_be_turned_off(team):
    team.alice(settings.change, "secrets.mask", "false")
    assert team.alice(write_note, content=TOKEN)["content"] == TOKEN
    assert not team.alice.warned("secret")
