"""Which texts, files and variables count as credentials, and what is left of a command line."""

import base64

import pytest

from reran_core.secrets import (
    find_secrets,
    holds_credential,
    is_credential_file,
    log_holds_credential,
    mask,
    mask_command,
)
from reran_core.secrets.known_values import known_credentials
from tests.support.credentials import HEX, made_up_keys, made_up_private_key
from tests.support.setups import made_up_key

KEY, VALUE, WORD = made_up_keys()["npm token"], made_up_key("v", 23), "swordfish"
HASH = made_up_key("a", 39, HEX)
HELD = [
    f"\x1b[31m{KEY}\x1b[0m",
    f'\x1b[34;1m"token"\x1b[0m: \x1b[0;32m"{VALUE}"\x1b[0m',
    f"HOME=/home/me\nDB_PASSWORD={WORD}\n",
    f"STRIPE_KEY={VALUE}",
    f"origin\thttps://{VALUE}@git.acme.io/a.git (fetch)",
    f"https://{VALUE}:x-oauth-basic@git.acme.io",
    f"postgres://me:{WORD}@localhost/shop",
    f"password: {WORD}77",
    f"<password>{VALUE}</password>",
    f'<add key="ClearTextPassword" value="{VALUE}" />',
    f"- name: API_TOKEN\n  value: {VALUE}",
    f"machine a.io login me password {VALUE}",
    f"define('DB_PASSWORD', '{VALUE}');",
    f"API_KEY_PROD={VALUE}",
    f"secret_key_base: {made_up_key('a', 127, '0123456789abcdef')}",
    f"api_key: >-\n  {VALUE}",
    f"next=https%3A%2F%2Fa.io%2F%3Ftoken%3D{VALUE}",
    f"me:{VALUE}@tcp(db:3306)/shop",
    f"https://discord.com/api/webhooks/1/{VALUE}",
    'DB_PASSWORD="correct horse battery"',
    "DB_PASSWORD=$a(b&9#x!Q\r\n",
    base64.b64encode(f"url=postgres://me:{VALUE}@db".encode()).decode(),
    base64.b64encode(made_up_private_key().encode()).decode(),
    "\n".join(made_up_private_key().split("\n")[2:4]),
    f"API_TOKEN={VALUE}".encode("utf-16").decode(errors="replace"),
]
NOT_HELD = [
    "AKIA" + "IOSFODNN7EXAMPLE",
    'login(user="jo", password="password123")',
    "API_TOKEN=test-token-1 pytest",
    "POSTGRES_PASSWORD=postgres",
    "GITHUB_TOKEN=${{ secrets.GITHUB_TOKEN }}",
    "client = Client(token=oauth2_token)",
    f"cache_key: {VALUE}",
    f'{{"id": "{VALUE}", "input_tokens": 3}}',
    f"uses: actions/create-github-app-token@{made_up_key('a', 39, '0123456789abcdef')}",
    "privateKey: Uint8Array",
    "Check the token with isJsonWebKeySetShape(logs/2026/07/10/Rollout-2026-07-10T05)",
    "DB_PASSWORD=$DATABASE_PASSWORD\nDB_PASSWORD=$(pwgen)",
    f"next_page_token={VALUE}",
    "ssh://git@github.com/a/b.git ssh://deploy@host postgres://u:postgres@db",
]
SIGNS = [
    "HOME=/home/me\nDB_PASSWORD=VALUE\n",
    "API_TOKEN=VALUE",
    "STRIPE_KEY=VALUE",
    "PASS=VALUE",
    "DB_PW=VALUE",
    "DB_PASSWORD_PROD=VALUE",
    "ENV DB_PASSWORD VALUE",
    "admin password = VALUE",
    "client_secret: two-VALUE",
    "The password is VALUE.",
    "| Password | VALUE |",
    "db_password=VALUE",
    "spring.datasource.password=VALUE\r\n",
    "db:\n  password: VALUE\n  port: 5432",
    "config.yml:7:  client_secret: VALUE # ours",
    "     3\tpassword = VALUE\n",
    "+api_key: VALUE",
    '{"user": "jo", "password": "VALUE"}',
    r"{\"password\":\"VALUE\"}",
    "connect(user='jo', password='VALUE')",
    'password: str = "VALUE"',
    "auth: {user: 'jo', pass: 'VALUE'}",
    "User(name=jo, password=VALUE)",
    "Server=db;Uid=jo;Pwd=VALUE;",
    "host=db password=VALUE dbname=shop",
    "<password>VALUE</password>",
    "- name: DB_PASSWORD\n  value: VALUE",
    "define('DB_PASSWORD', 'VALUE');",
    "CREATE USER jo IDENTIFIED BY 'VALUE';",
    "ALTER ROLE jo WITH PASSWORD 'VALUE';",
    "machine a.io login jo password VALUE",
    "requirepass VALUE",
    "The password is `VALUE`.",
    "**Password:** VALUE",
    "+ mysql -uroot -pVALUE shop",
    "deploy --password VALUE --force",
    "curl -u jo:VALUE host",
    "unzip -P VALUE a.zip",
    "openssl rsa -passin pass:VALUE",
    "redis://jo:VALUE@cache",
]
CODE = [
    "password: str",
    "    password: string;",
    "  password: Optional[str] = None",
    "pub password: SecretString,",
    "token = token",
    "    self.password = password",
    "        self.token = lookahead",
    "const token = scanner",
    "login(password=new_password, token=value)",
    "password = getpass()",
    "password: settings.database",
    "password: The word that opens the door.",
    "The password is required. The password is mandatory. The password is sent over TLS.",
    "| user | password | notes |\n| password | string |",
    "PASSWORD_HASHER=bcrypt",
    'SORT_KEY=title\nCACHE_KEY=orders\nTHEME_KEY = "colours"',
    "    password: what to log in with\n    password: Your database password",
    "password: authentication failed\npassword = await prompt\npassword = given or stored",
    "PGPASSWORD=postgres psql shop\nMAX_TOKEN=100",
    "password: u8\npassword = x1\nlogin(password='x', db_password='abc')\nDB_PASSWORD=xxx",
    "error: invalid token: semicolon",
    "  id-token: write\n  secrets: inherit",
    '["password", "address"]',
    '"password": "Enter your password"',
    'os.getenv("DB_PASSWORD", "")',
    "  --password TEXT  Asked for if absent\n  --token   Overrides the login",
    "--- PASS: TestOrders\nPass `colours` on.",
    "find . -name '*login*' -print",
    "docker run --name mysql -p3306:3306 mysql:8",
    "MYSQL_ROOT_PASSWORD: rootpass\npassword: changeme\npassword: guest\ncurl -u user:pass host",
]
COMMANDS = [
    "PGPASSWORD=VALUE psql",
    "export API_TOKEN='two VALUE'; make",
    "mysql -uroot -pVALUE shop",
    "curl -u me:VALUE host",
    "curl -H 'Authorization: Bearer VALUE' host",
    'curl -H "X-Api-Key: VALUE" host',
    'curl -H "PRIVATE-TOKEN: VALUE" host',
    """curl -d '{"password": "VALUE"}' host""",
    "deploy --token VALUE --force",
    "PASS=VALUE ./deploy",
    "DB_PASSWORD='$VALUE' make",
    "echo VALUE | docker login -u me --password-stdin",
    "deploy --client-secret=VALUE",
    "git clone https://VALUE@host/a.git",
    "psql postgres://me:p@VALUE@host/shop",
]
PLAIN_COMMANDS = [
    "grep -rn 'token: string' src",
    "git commit -m 'Reset the password when asked'",
    "pytest tests/test_token.py::test_secret -k password",
    "docker login --password-stdin",
    'TOKEN="$(gh auth token)" API_KEY=$KEY MAX_TOKEN=100 make',
    "gh auth status --show-token --active",
    f"git show {made_up_key('a', 39, '0123456789abcdef')} -- /tmp/tmp.{VALUE}/a dist/{VALUE}.js",
    "pytest -k isJsonWebKeySetShape",
    f"git -C lib diff {HASH[:20]}..{HASH} && nx affected --base={HASH}",
    f"reran show {HASH[:10]} --lines 3-9",
    f"docker pull shop@sha256:{HASH}{HASH[:24]}",
    f"cat runs/{HASH}/log {HASH}.json",
    "grep -r internationalization test_base64_of_utf8_strings x86_64-unknown-linux-gnu",
]


@pytest.mark.parametrize("text", HELD + NOT_HELD, ids=range(len(HELD + NOT_HELD)))
def test_a_real_credential_counts_and_a_sample_does_not(text):
    assert holds_credential(text) == (text in HELD)


@pytest.mark.parametrize("line", COMMANDS)
def test_a_plain_word_is_masked_where_a_command_gives_it_as_a_credential(line):
    masked = mask_command(line.replace("VALUE", WORD))
    assert WORD not in masked
    assert masked.startswith(line[:4])
    assert masked.endswith("[masked]" + line.partition("VALUE")[2])


@pytest.mark.parametrize("line", PLAIN_COMMANDS)
def test_other_commands_are_left_alone(line):
    assert mask_command(line) == line


def test_a_random_or_known_argument_is_masked_whatever_takes_it():
    assert mask_command(f"./deploy {VALUE} -x {WORD}", [WORD]) == "./deploy [masked] -x [masked]"


@pytest.mark.parametrize("form", SIGNS)
@pytest.mark.parametrize("word", ["sunflower", "monkey", "Democracy", "s\u00fcdwind"], ids=ascii)
def test_a_plain_word_counts_beside_a_sign_and_never_blocks(form, word):
    text = form.replace("VALUE", word)
    assert holds_credential(text)
    assert word not in mask(text)
    assert find_secrets(text) == []


@pytest.mark.parametrize(
    "form",
    [
        "db:\n  password: VALUE\n  port: 1",
        "DB_PASSWORD=VALUE\r\n",
        "a.yml:3:passphrase: VALUE # ours",
        "export API_TOKEN=VALUE",
        "echo 'password: VALUE' >> a.yml",
        "cat > setup <<END\nDB_PASSWORD=VALUE\nEND",
    ],
)
@pytest.mark.parametrize("value", ["correct horse battery staple", "my dog has fleas", "k9!", "q7", "cat"])
def test_a_phrase_or_a_short_value_counts_as_a_whole_setting(form, value):
    text = form.replace("VALUE", value)
    assert holds_credential(text)
    assert form.partition("VALUE")[0] in mask(text)
    assert mask(text).endswith("[masked]" + form.partition("VALUE")[2])
    assert find_secrets(text) == []


def test_in_a_command_a_phrase_is_masked_only_where_it_is_text():
    for form in ('echo "DB_PASSWORD=VALUE" >> setup', "cat > setup <<END\nDB_PASSWORD=VALUE\nEND"):
        assert mask_command(form.replace("VALUE", "my dog has fleas")) == form.replace("VALUE", "[masked]")
    assert mask_command("DB_PASSWORD=monkey deploy all") == "DB_PASSWORD=[masked] deploy all"


@pytest.mark.parametrize("text", CODE)
def test_code_prose_and_samples_hold_no_password(text):
    assert not holds_credential(text)


@pytest.mark.parametrize(
    "line", ["./deploy KEY now", "git pull && tool --id=KEY", "curl https://a.io/v1/KEY/x"]
)
def test_a_key_in_one_case_is_masked_as_a_bare_argument(line):
    keys = [HASH, HASH[:32], HASH[:16].upper(), "-".join([HASH[:8], "4f1a", "b2c3", "9d0e", HASH[8:20]])]
    keys += [made_up_key("k", 23, "abcdefghijklmnopqrstuvwxyz0123456789"), "7KQ2M-X9RT4-B8WZ3-HP6DN"]
    for key in keys:
        assert mask_command(line.replace("KEY", key)) == line.replace("KEY", "[masked]")


def test_values_are_known_from_every_folder_of_the_project(tmp_path):
    files = {
        "services/api/.env": "DB_PASSWORD=sunflower\nSORT_KEY=title\nURL=redis://jo:monkey@cache",
        "deploy/secrets.yaml": "password: marmalade",
        "db/.pgpass": "db:5432:shop:jo:snowdrop",
        "deploy/.vault_pass": "lavender\n",
        "mail/.env": "MAIL_PASSWORD=corn.flower",
        "config/master.key": HASH[:32],
        "db/.env": "POSTGRES_USER=orders\nPOSTGRES_PASSWORD=orders\nADMIN_PASSWORD=postgres",
        "web/.env.example": "PASSWORD=daffodil",
        "web/node_modules/a/.env": "PASSWORD=daffodil",
    }
    for name, text in files.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)
    known = known_credentials(str(tmp_path / "web"), str(tmp_path), {"SMTP_PASS": "bluebell"})
    held = ["sunflower", "monkey", "marmalade", HASH[:32], "bluebell", "snowdrop", "lavender", "corn.flower"]
    others = ["title", "monkeypatch", "orders", "postgres", "daffodil"]
    assert [word for word in held + others if holds_credential(f"got {word}.", known)] == held


def test_a_log_is_searched_across_its_pieces():
    log = b"\xff ok\n" * 3000 + KEY.encode() + b"\n"
    for cut in range(len(log) - len(KEY) - 2, len(log)):
        assert log_holds_credential([log[:cut], log[cut:]], {})
    assert not log_holds_credential([log[:-30]], {})


def test_a_log_is_searched_for_the_values_of_variables_named_as_credentials():
    variables = {"SHOP_PASSWORD": WORD, "EDITOR": "emacsclient", "SKIP_AUTH": "true", "PWD": "/home/me/shop"}
    assert log_holds_credential([f"got {WORD}".encode()], variables)
    assert log_holds_credential([base64.b64encode(WORD.encode())], variables)
    assert not log_holds_credential([b"emacsclient true /home/me/shop"], variables)


def test_files_made_for_credentials_are_known_by_name():
    made = [
        ".env",
        "a/.env.local",
        "prod.env",
        ".ENV",
        "~/.npmrc",
        "tls.key",
        "~/.ssh/id_rsa",
        ".aws/credentials",
    ]
    others = [
        "env.py",
        ".environment.md",
        "id_rsa.pub",
        "src/secrets.py",
        "credentials",
        "keys.rs",
        ".ssh/config",
    ]
    assert [path for path in made + others if is_credential_file(path)] == made


def test_a_known_value_counts_also_where_it_is_cut_short():
    value = made_up_keys()["Artifactory key"][4:36]
    for shown in (f"{value[:12]}...", f"...{value[-12:]}"):
        assert holds_credential(f"assert '{shown}' is None", [value])
        assert holds_credential(f"assert 'live_{shown}' is None", [f"live_{value}"])
        assert not holds_credential(f"assert '{shown}' is None")
    assert not holds_credential("the production database", ["production-database-7f3"])
