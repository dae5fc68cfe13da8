package markdown

import (
	"math/rand/v2"
	"regexp"
	"strings"
	"testing"
)

func TestText(t *testing.T) {
	for text, want := range map[string]string{
		`deployment/web: container "app" (exit 3)`: `deployment/web: container "app" (exit 3)`,
		"1.2.3 is out":                    "1.2.3 is out",
		"*a* _b_ `c` ~~d~~ $e$":           "\\*a\\* \\_b\\_ \\`c\\` \\~\\~·d\\~\\~ \\$·e\\$",
		"![x](y) <img src=x> &#64;":       `\!\[x\](y) \<img src=x\> \&\#·64;`,
		"@octocat ada@example.com":        "@·octocat ada@·example.com",
		"#1 !2 GH-3":                      `\#·1 \!·2 GH-·3`,
		"https://a.example www.a.example": "https:·//a.example www·.a.example",
		":a:b:":                           `\:·a:·b:`,
		"a\n\n# b\r| c":                   `a  \# b \| c`,
		"    - a":                         `\- a`,
		"12. a":                           `12\. a`,
		"/close":                          `\/close`,
		"\\|":                             `\\\|`,
		"\x1b[1m\u202e\xff":               "�\\[1m��",
	} {
		if got := strings.ReplaceAll(Text(text), breaker, "·"); got != want {
			t.Errorf("%q: got %s, want %s", text, got, want)
		}
	}
}

func TestCodeAndBlock(t *testing.T) {
	for got, want := range map[string]string{
		Code("web"):                  "`web`",
		Code(""):                     "",
		Code("`a``\nb"):              "``` `a`` b ```",
		Code("a|*b*"):                "`a`\\|`*b*`",
		Block("diff", "a\r\n```\rb"): "````diff\na\n``` b\n````\n",
	} {
		if got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func TestTextKeepsItsWordsAndLeavesNothingLive(t *testing.T) {
	pieces := strings.Split("a 1 @ # : / // www . \\ ` * _ [ ] ( ) < > & | ! - + http", " ")
	escaped := regexp.MustCompile(`\\([[:punct:]])`)
	markup, link := regexp.MustCompile("[\\\\`*_\\[\\]<>&|#]"), regexp.MustCompile(`@\w|#\d|://|www\.|:\w+:`)
	random := rand.New(rand.NewPCG(1, 2))
	for range 5000 {
		text := ""
		for range random.IntN(10) {
			text += pieces[random.IntN(len(pieces))]
		}
		got := Text(text)
		shown := escaped.ReplaceAllString(got, "$1")
		if markup.MatchString(escaped.ReplaceAllString(got, "")) || link.MatchString(shown) || strings.ReplaceAll(shown, breaker, "") != text {
			t.Fatalf("%q became %q", text, got)
		}
	}
}
