package manifest_test

import (
	"encoding/base64"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/landfall-dev/landfall/manifest"
)

func TestRedactorRemovesTheValuesInsideAFile(t *testing.T) {
	t.Parallel()
	for name, test := range map[string]struct{ file, value string }{
		"env":                  {"A=1\nB=hunter2x\n", "hunter2x"},
		"one line":             {"B=hunter2x", "hunter2x"},
		"export":               {"export A=1\nexport B=\"hunter 2x\"\n", "hunter 2x"},
		"single quotes":        {"B='hun\"ter $2x'\n", "hun\"ter $2x"},
		"a quote in quotes":    {`B='it'\''s mine'` + "\n", "it's mine"},
		"escapes":              {`B="hun\"ter\$2\\x"` + "\n", `hun"ter$2\x`},
		"CRLF":                 {"A=1\r\nB=hunter2x\r\n", "hunter2x"},
		"CR":                   {"A=1\rB=hunter2x\rC=2", "hunter2x"},
		"a comment after":      {"B=hunter 2x # since May\n", "hunter 2x"},
		"quotes and a comment": {"B=\"hun # ter\" # since May\n", "hun # ter"},
		"commented out":        {"# B=hunter2x\nA=1\n", "hunter2x"},
		"separators inside":    {"B=a=b:c;d#e f\nA=1\n", "a=b:c;d#e f"},
		"padding":              {"B=aHVudGVyMg==\nA=1\n", "aHVudGVyMg=="},
		"first of two lines":   {"B=\"hunter one\nhunter two\"\n", "hunter one"},
		"last of two lines":    {"B=\"hunter one\nhunter two\"\n", "hunter two"},
		"an escaped line":      {`B="hunter one\nhunter two"`, "hunter two"},
		"short":                {"DB_PASS=abc\nA=1\n", "abc"},
		"a PIN":                {"CARD_PIN=1234\nA=1\n", "1234"},
		"short and mixed":      {"B=x9k2\nA=1\n", "x9k2"},
		"properties":           {"db.user = shop\ndb.word : hunter2x\n", "hunter2x"},
		"properties, escaped":  {`db.word=hun\:ter\=2\u00e9`, "hun:ter=2é"},
		"properties, joined":   {"db.word=hun\\\n   ter2x\n", "hunter2x"},
		"a space":              {"port 6379\nrequirepass hunter2x\n", "hunter2x"},
		"netrc":                {"machine db login shop password hunter2x", "hunter2x"},
		"pgpass":               {"db:5432:orders:shop:hunter2x\n", "hunter2x"},
		"INI":                  {"[db]\nthe word = hunter 2x ; since May\n", "hunter 2x"},
		"TOML":                 {"[db]\nwords = [\"hunter1x\", \"hunter2x\"]\n", "hunter2x"},
		"connection string":    {"Server=db;Password=hunter 2x;Pooling=true", "hunter 2x"},
		"libpq":                {"host=db password=hunter2x sslmode=require", "hunter2x"},
		"a query":              {"https://db/x?a=1&sig=hunter%2F2x&b=2", "hunter/2x"},
		"a header":             {"Authorization: Bearer hunter2x\n", "hunter2x"},
		"XML":                  {"<db><word>hun&amp;ter2x</word></db>", "hun&ter2x"},
		"an XML attribute":     {`<db user="shop" word="hunter 2x"/>`, "hunter 2x"},
		"YAML":                 {"db:\n  word: 'it''s mine'\n", "it's mine"},
		"a YAML list":          {"words:\n- hunter1x\n- hunter2x\n", "hunter2x"},
		"flow YAML":            {"db: {words: [hunter1x, hunter2x]}", "hunter2x"},
		"JSON":                 {`{"db":{"user":"shop","word":"hun\u0074er\/2x"}}`, "hunter/2x"},
		"a JSON number":        {`{"pin":1234,"a":1}`, "1234"},
		"a JSON list":          {`["hunter1x","hunter2x"]`, "hunter2x"},
		"env inside JSON":      {`{"env":"A=1\nB=hunter2x\n"}`, "hunter2x"},
		"JSON inside env":      {`B='{"words":["hunter1x","hunter2x"]}'`, "hunter2x"},
		"a registry's login":   {`{"auths":{"r":{"auth":"c2hvcDpodW50ZXIyeA=="}}}`, "hunter2x"},
	} {
		var redactor manifest.Redactor
		redactor.Add(secretWith("data", base64.StdEncoding.EncodeToString([]byte(test.file))))
		inJSON, _ := json.Marshal(test.value)
		for _, form := range []string{test.value, string(inJSON[1 : len(inJSON)-1]), base64.StdEncoding.EncodeToString([]byte(test.value))} {
			if got := redactor.Text("got <" + form + ">"); got != "got <"+manifest.Redacted+">" {
				t.Errorf("%s: %q became %q", name, form, got)
			}
		}
	}
}

func TestRedactorSparesTheSettingsAndKeysOfAFile(t *testing.T) {
	t.Parallel()
	var redactor manifest.Redactor
	redactor.Add(secretWith("stringData", "DEBUG=true\nWORKERS=3\nPORT=8080\nLOG_LEVEL=info\nUSE_TOKEN=false\nEMPTY=\nDB_PASSWORD=hunter2x\n"))
	const text = `info: exit 3; 3 of 3 new pods on port 8080, ready=true, live=false; DB_PASSWORD is wrong`
	if got := redactor.Text(text); got != text {
		t.Errorf("got %q", got)
	}
}

func TestRedactorRemovesAnyValueOfAnEnvFile(t *testing.T) {
	t.Parallel()
	const characters = `abcXYZ019 =:;,#&@/+-_.!%*(){}[]<>é`
	for seed := range uint64(500) {
		random, alphabet := rand.New(rand.NewPCG(seed, 2)), []rune(characters)
		var middle strings.Builder
		for range 4 + random.IntN(40) {
			middle.WriteRune(alphabet[random.IntN(len(alphabet))])
		}
		value := "p" + middle.String() + "q"
		line := fmt.Sprintf(pick(random, "K=%s", `K="%s"`, "export K='%s'", "k: %s", "k = %s", `  "k": "%s",`), value)
		var redactor manifest.Redactor
		redactor.Add(secretWith("stringData", strings.Join([]string{"A=1", line, "B=2"}, pick(random, "\n", "\r\n"))))
		if got := redactor.Text("got |" + value + "|"); got != "got |"+manifest.Redacted+"|" {
			t.Errorf("seed %d: the value of %q became %q", seed, line, got)
		}
	}
}

func TestRedactorCanSpareThePlainWordsOfAFile(t *testing.T) {
	t.Parallel()
	redactor := manifest.Redactor{SpareWords: true}
	redactor.Add(secretWith("stringData", "group_by: [namespace]\nuser: swordfish\npassword: swordfish\nurl: hunter2x\n"))
	redactor.Add(secretWith("stringData", "wholeword"))
	const want = "namespace [redacted] [redacted] [redacted]"
	if got := redactor.Text("namespace swordfish hunter2x wholeword"); got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}
