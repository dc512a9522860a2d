import base64
import difflib
import json
import random
import subprocess
import traceback
from dataclasses import replace
from pathlib import Path
from urllib.parse import quote, quote_plus

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from lads._evidence.redaction.redactor import Redactor, crash_report, holds_placeholder, without_secret_context
from lads._values.errors import InputError, LadsError
from lads._values.objects import Resource
from lads._values.results import Attempt, Cause, Result

PLANTED = "plum7tree42x"  # too plain to be hidden for its looks
AWKWARD = 'p@ss/w"rd <é&\\ 9'


def encoded(text):
    return base64.b64encode(text.encode()).decode()


def secret(name="vault", **fields):
    return {"apiVersion": "v1", "kind": "Secret", "metadata": {"name": name}, **fields}


def pod(**container):
    return {"kind": "Pod", "metadata": {"name": "ledger"}, "spec": {"containers": [{"name": "app", **container}]}}


def taught(*bodies):
    redactor = Redactor()
    redactor.learn(Resource.of(body) for body in bodies)
    return redactor


@pytest.mark.parametrize(
    "body",
    [
        secret(data={"anything": encoded(PLANTED)}),
        secret(data={"anything": encoded(PLANTED + "\n")}),
        secret(data={"not-base64": PLANTED}),
        secret(stringData={"anything": PLANTED}),
        secret(data={"url": encoded(f"postgres://app:{PLANTED}@db/app")}),
        secret(data={".dockerconfigjson": encoded(json.dumps({"auths": {"r": {"password": PLANTED}}}))}),
        {"kind": "ConfigMap", "data": {"smtp.password": PLANTED}},
        {"kind": "ConfigMap", "data": {"redis.conf": f"port 6379\nrequirepass {PLANTED}\n"}},
        pod(env=[{"name": "STRIPE_KEY", "value": PLANTED}]),
        pod(env=[{"name": "JAVA_OPTS", "value": f"-Xmx1g -Ddb.password={PLANTED} -Dx=y"}]),
        pod(args=[f"--password={PLANTED}"]),
        pod(args=["--requirepass", PLANTED]),
        pod(command=["redis-cli", "-a", PLANTED, "ping"]),
        pod(command=["sh", "-c", f"redis-server --requirepass {PLANTED} --port 1"]),
        {
            "kind": "Secret",
            "metadata": {
                "annotations": {
                    "kubectl.kubernetes.io/last-applied-configuration": json.dumps(secret(data={"a": encoded(PLANTED)}))
                }
            },
        },
    ],
)
def test_a_learned_value_is_hidden_wherever_it_turns_up(body):
    assert taught(body).redact(f"login with {PLANTED} failed") == "login with <secret-1> failed"
    redactor = Redactor()
    hidden = redactor.redact_data(body)
    assert PLANTED not in str(hidden)
    assert encoded(PLANTED) not in str(hidden)
    assert redactor.restore_data(hidden) == body


@pytest.mark.parametrize(
    "spelling",
    [
        AWKWARD,
        json.dumps(AWKWARD)[1:-1],
        json.dumps(AWKWARD, ensure_ascii=False)[1:-1].replace("<", "\\u003c").replace("&", "\\u0026"),
        json.dumps(json.dumps(AWKWARD)[1:-1])[1:-1],
        quote(AWKWARD, safe=""),
        quote_plus(AWKWARD),
        encoded(AWKWARD),
    ],
)
def test_a_known_value_is_hidden_in_other_spellings(spelling):
    redactor = taught(secret(stringData={"a": AWKWARD}))
    assert redactor.redact(f"got {spelling}.") == "got <secret-1>."
    assert redactor.restore("<secret-1>") == spelling


@pytest.mark.parametrize(
    "text",
    [
        "postgres://app:§@db:5432/app",
        "redis://:§@cache:6379",
        "hsm_pin: §",
        "totp_seed: §",
        "basic_auth /admin/* {\n  ann {$ANNS_HASH}\n  bob §\n}\nreverse_proxy web:80",
        r'"basicauth {\n\tbob §\n}\nroot /srv"',
        "basicauth /admin bob §",
        "app:§@tcp(db:3306)/app",
        "Authorization: Bearer §",
        '{"Authorization": "Basic §"}',
        "curl -H 'Authorization: token §' x",
        "password=§ user=app",
        "Server=db;Password=§;User Id=app",
        "GET /x?api_key=§&page=2",
        "export DB_PASSWORD='§'",
        "db.password = §",
        "  adminPassword: § # rotate",
        "  password: &shared §",
        "  password: |\n    §\n  user: app",
        "auth: {password: §, user: app}",
        "\ufeffclientSecret: §\r\nuser: app\r\n",
        "SECRET_KEY_BASE: §",
        "PGPASSWORD=§ psql",
        '{"apiToken":"§","user":"app"}',
        r'{"log":"{\"password\":\"§\",\"user\":\"app\"}"}',
        "INFO connecting with password: § to db",
        "{User:app Password:§}",
        "- name: DB_PASS\n  value: §\n- name: MODE\n  value: fast",
        '- value: "§"\n  name: DB_PASS',
        '{"name": "API_TOKEN", "value": "§"}',
        '{"value": "§", "name": "API_TOKEN"}',
        "{name: API_TOKEN, value: §}",
        'env[API_TOKEN].value = "§"',
        "args:\n  - --requirepass\n  - §\n",
        '["--token", "§"]',
        "mysql -u root -p§ app",
        "[OUTPUT]\n    Name es\n    HTTP_Passwd §\n    tls On",
        "smtp://ops@example.com:§@mail:587",
        "DRIVER=FreeTDS;UID=sa;PWD=§;PORT=1433",
        "- name: DB_PASSWORD\n  vaule: §",
        "kind: Secret\nmetadata:\n  name: a\nstringdata:\n  anything: §",
        "secretGenerator:\n- name: a\n  literals:\n  - anything=§",
        'password: {{ .Values.password | default "§" }}',
        "user app on >§ ~* +@all",
        "db:5432:*:app:§",
        "secretEnv:\n  # rotated\n  BILLING: §\n  enabled: true\n  name: keys\nmode: fast",
        "env:\n  DB_PASSWORD:\n    value: §",
        "- op: replace\n  path: /data/password\n  value: §",
        "- op: add\n  path: /stringData/anything\n  value: §",
        "command:\n- mysqldump\n- -h\n- db\n- -p§\n",
        "curl -u app:§ http://x",
        "<password>§</password>",
        "password:\n  §\nuser: app",
        "\x1b[31mpassword\x1b[0m=§ done",
        "kubectl create secret generic x --from-literal=db=§",
        'Secret "x" is invalid: data[a]: Invalid value: "§"',
        "data:\n  anything: §\nkind: Secret\n---\nkind: ConfigMap\ndata:\n  mode: fast\n",
        '{"data":{"a":"§","b":"§"},"kind":"Secret","metadata":{"name":"x"}}',
        r"{\"kind\":\"Secret\",\"stringData\":{\"a\":\"§\"},\"type\":\"Opaque\"}",
        "-----BEGIN RSA PRIVATE KEY-----\n§\n-----END RSA PRIVATE KEY-----",
        r'"-----BEGIN PRIVATE KEY-----\n§\n-----END PRIVATE KEY-----\n"',
    ],
)
def test_a_secret_is_known_by_its_surroundings(text):
    assert Redactor().redact(text.replace("§", PLANTED)) == text.replace("§", "<secret-1>")


@pytest.mark.parametrize(
    "token",
    [
        "eyJhbGciOiJub25lIn0.eyJzdWIiOiJ4In0.c2ln",
        "AKIA" + "A1" * 8,
        "ghp_" + "a1B" * 12,
        "glpat-" + "a1B" * 7,
        "xoxb-" + "123-" * 4 + "x",
        "AIza" + "a1B2c" * 7,
        "hf_" + "aB1" * 12,
    ],
)
def test_an_issued_token_is_known_by_its_shape(token):
    assert Redactor().redact(f"rejected {token}, sorry") == "rejected <secret-1>, sorry"


@pytest.mark.parametrize("text", ["pin: §", "ADMIN_PIN=§", '{"pinCode": "§"}', '- name: PIN\n  value: "§"'])
def test_a_pin_is_hidden(text):
    assert Redactor().redact(text.replace("§", "4829")) == text.replace("§", "<secret-1>")


def test_what_looks_generated_needs_no_name():
    assert (
        Redactor().redact("pod web-7d9c6b5f48-x2k4p sent k9Zt4qWx7LmB2v") == "pod web-7d9c6b5f48-x2k4p sent <secret-1>"
    )


@pytest.mark.parametrize("password", ["a@b/c#1", "1234", "x:y"])
def test_an_unescaped_password_in_a_url_is_hidden_whole(password):
    assert Redactor().redact(f"amqp://app:{password}@mq:5672/") == "amqp://app:<secret-1>@mq:5672/"


@pytest.mark.parametrize(
    "text",
    [
        "couldn't find key api-token in Secret x/y",
        'Error: secret "db-password" not found',
        'MountVolume.SetUp failed for volume "api-token" : secret "api-token" not found',
        'failed to get secret: secrets "x" is forbidden',
        "failed to refresh token: connection refused",
        "DB_PASSWORD: parameter not set",
        "pin: 1.27.3\nled_pin: 17\ncpu_pin: 1024\nPin: release a=stable",
        'basic_auth {\n  username = "bob"\n}',
        'FATAL: password authentication failed for user "app"',
        "Access denied for user 'app'@'10.0.0.1' (using password: YES)",
        "flag --password is required",
        "password= user=app",
        'msg="sync failed" secret="team/tls"',
        "secret:\n  secretName: db-password",
        "secret: {secretName: db-password}",
        "- name: DB_PASSWORD\n  valueFrom:\n    secretKeyRef:\n      name: db-secret\n      key: password",
        "      DB_PASSWORD:  <set to the key 'password' in secret 'db'>  Optional: false",
        "password:  12 bytes",
        "existingSecret: db-auth\nexistingSecretPasswordKey: db-password",
        "nginx.ingress.kubernetes.io/auth-secret: staff",
        "DB_PASSWORD_FILE=/run/secrets/db",
        "GOOGLE_APPLICATION_CREDENTIALS: /var/secrets/key.json",
        "automountServiceAccountToken: true",
        "image: registry.local:5000/token@sha256:" + "ab12" * 16,
        "docker://registry.local:5000/app@sha256:" + "ab12" * 16,
        "image: acme/vault-token:1.2.3",
        "--password=$(DB_PASSWORD) --token ${TOKEN} PASSWORD=$OTHER",
        "postgres://app:$(DB_PASSWORD)@db/app",
        "password: {{ .Values.password | quote }}",
        'password: ""',
        "TOKEN_TTL=3600 max_tokens=200 topologyKey=zone key=app",
        "Basic authentication failed",
        "Pod/vault-token: 0/1 ready\nSecret/db-password: has keys a, b\ndeployment.apps/auth: 2 replicas",
        "Authorization: Bearer $(cat /run/secrets/token)",
        "auth_type = md5\nauth_file = /etc/pgbouncer/userlist.txt\nauth_method: scram-sha-256",
        "host all all 0.0.0.0/0 md5\npassword_encryption = scram-sha-256\nproxy_pass http://app:8080;",
        "The replica has requirepass but no masterauth, so it needs --masterauth with a value",
        "## @param auth.password Redis(R) password. Set `usePassword: true` to use it",
        '{{- $password := include "common.password" (dict "key" $key) }}\nuser on #{{ sha256sum $password }}',
        'REDISCLI_AUTH="\\$REDIS_PASSWORD"; token = open(path).read(); curl -H "Authorization: Bearer $token"',
        "# oO0OoO0OoO0Oo starting with -Xmx603979776",
        '[{"kind":"Secret","metadata":{"name":"a"}},{"data":{"mode":"fast"},"kind":"ConfigMap"}]',
        json.dumps([secret(data={"a": ""}), pod(image="app:1")], indent=1),
    ],
)
def test_what_a_diagnosis_needs_stays(text):
    redactor = taught(secret("db-password", stringData={"password": "password", "api-token": PLANTED}))
    assert redactor.redact(text) == text


def test_a_trivial_value_is_hidden_only_where_it_is_the_secret():
    values = {"password": "admin", "tls": "true", "port": "5432", "database": "ledger", "pin": "kiwi"}
    redactor = taught(secret(stringData=values), pod())
    text = "admin of ledger said true on 5432 to kiwi-cache and kiwis"
    assert redactor.redact(text) == text
    assert redactor.redact("password: admin\nuser kiwi") == "password: <secret-1>\nuser <secret-2>"
    assert all(map(holds_placeholder, redactor.redact_data(secret(stringData=values))["stringData"].values()))


def test_data_keeps_its_shape_keys_and_types():
    body = {"items": [secret(data={"a": ""}), {"password": 123456, "port": 80, "token": None, "auth": True}]}
    redactor = Redactor()
    hidden = redactor.redact_data(body)
    assert hidden == {"items": [body["items"][0], body["items"][1] | {"password": "<secret-1>"}]}
    assert redactor.restore_data(hidden) == body


def test_a_file_that_does_not_parse_teaches_its_secrets():
    redactor = Redactor()
    redactor.learn_text(f"kind: Secret\ndata:\n\tanything: {encoded(PLANTED)}\n  bad: [\n")
    assert redactor.redact(f"sent {PLANTED}") == "sent <secret-1>"


def test_a_placeholder_from_an_earlier_run_is_never_taken_for_a_secret_of_this_one():
    redactor = Redactor()
    hidden = redactor.redact(f"token=<secret-1> password={PLANTED}")
    assert hidden == "token=<secret-1> password=<secret-2>"
    assert redactor.redact(hidden) == hidden
    assert holds_placeholder(redactor.restore(hidden))


PIECES = ["password", "token", PLANTED, "kind: Secret", "data:", "value", "name", "--", "://", *":=\"'\\\n @{}-|,a"]


@settings(derandomize=True, max_examples=300, deadline=None)
@given(st.lists(st.sampled_from(PIECES) | st.text(max_size=3), max_size=30).map("".join))
def test_any_text_comes_back_exactly(text):
    redactor = taught(secret(stringData={"a": PLANTED}))
    hidden = redactor.redact(text)
    assert PLANTED not in hidden
    assert redactor.restore(hidden) == text


def test_a_log_with_a_new_token_on_every_line():
    log = "".join(f"GET /x?token=t0k{index:09} 200\n" for index in range(5000))
    assert Redactor().redact(log) == "".join(f"GET /x?token=<secret-{index + 1}> 200\n" for index in range(5000))


def test_real_manifests_come_back_exactly_and_keep_their_references():
    files = sorted((Path(__file__).parents[2] / "benchmarks" / "cases").glob("*/repo/**/*.yaml"))
    texts = [text for file in files if "secret" in (text := file.read_text()).lower()]
    assert any("secretName:" in text for text in texts)
    for text in texts:
        redactor = Redactor()
        hidden = redactor.redact(text)
        assert redactor.restore(hidden) == text
        assert "secretName: <secret" not in hidden
        assert "image: <secret" not in hidden


@pytest.mark.parametrize(
    ("path", "text"),
    [
        ("prod/db-password.txt", "§\n"),
        ("secrets/billing.env", "# a note\nBILLING=§\r\nDEBUG=true\n"),
        ("prod/listed.env", "BILLING=§"),
        ("prod/keys/bare", "§"),
        ("prod/settings.env", "MODE=fast"),
        ("templates/secret.yaml", "mode: fast"),
    ],
)
def test_a_file_is_known_by_its_name_or_by_its_generator(path, text):
    redactor = Redactor()
    generators = "secretGenerator:\n- name: a\n  envs: [listed.env]\n  files:\n  - a=keys/bare\n"
    redactor.learn_text(f"{generators}configMapGenerator:\n- name: b\n  envs: [settings.env]\n")
    assert redactor.redact_file(path, text.replace("§", "admin")) == text.replace("§", "<secret-1>")


def test_a_record_is_hidden_in_every_field_but_those_named():
    cause = Cause("Pod/a", "crash", f"saw {PLANTED}", (PLANTED,), "fixed")
    attempt = Attempt("Pod/a", "code", ({"set": [PLANTED]},), PLANTED, True, "")
    result = Result("fixed", (cause,), diff=PLANTED, attempts=(attempt,), notes=(PLANTED,))
    hidden = taught(secret(stringData={"a": PLANTED, "b": "fixed"})).redact_record(result, but=("diff",))
    assert (hidden.outcome, hidden.diff) == ("fixed", PLANTED)
    assert PLANTED not in str(replace(hidden, diff=""))


@pytest.mark.parametrize("kind", [InputError, KeyError, OSError])
def test_no_exception_leaves_a_guard_with_a_secret(kind):
    words = "plain-words-only"
    with pytest.raises(LadsError) as caught, taught(secret(stringData={"a": words})).guarding():
        raise kind(f"bad {words}") from ValueError(words)
    told = "".join(traceback.format_exception(caught.value))
    assert "bad <secret-1>" in told and "plain-words-only" not in told


def test_a_crash_is_reported_without_its_data():
    with pytest.raises(ValueError) as caught:
        int("-".join(("plain", "words")))
    assert "ValueError" in crash_report(caught.value) and "plain-words" not in crash_report(caught.value)


def diff_of(before, after):
    return "".join(difflib.unified_diff(before, after, "a/f", "b/f"))


def test_a_hunk_that_lacks_the_name_of_a_common_password_still_hides_it():
    lines = ["- name: DB_PASSWORD\n", "  value: admin\n", "- name: A\n", "  value: a\n", "image: one\n"]
    redactor = Redactor()
    redactor.learn_text("".join(lines))
    assert "   value: <secret-1>\n" in redactor.redact(diff_of(lines, [*lines[:-1], "image: two\n"]))


@pytest.mark.parametrize("seed", range(25))
def test_a_diff_applies_without_the_secrets_of_its_context(seed, tmp_path):
    pick = random.Random(seed)
    before = [pick.choice((f"password: word{at}\n", f"a{at}: 1\n", f"b{at}: 1\n")) for at in range(16)]
    changed = pick.sample(range(16), 3)
    after = [pick.choice(("", "c: 2\n", "c: 2\nd: 3\n")) if at in changed else line for at, line in enumerate(before)]
    diff = without_secret_context(diff_of(before, "".join(after).splitlines(keepends=True)), Redactor())
    for at, line in enumerate(before):
        assert "password" not in line or line not in diff or {at, at - 1} & {*changed}
    (tmp_path / "f").write_text("".join(before))
    subprocess.run(["git", "apply"], input=diff.encode(), cwd=tmp_path, check=True)
    assert (tmp_path / "f").read_text() == "".join(after)
