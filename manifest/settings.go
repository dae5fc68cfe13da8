package manifest

import (
	"encoding/base64"
	"html"
	"net/url"
	"regexp"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"go.yaml.in/yaml/v3"

	"github.com/landfall-dev/landfall/internal/base/textfile"
)

// A Secret's value is often a whole file, of which an app prints one setting. Nothing says which format the file
// has, so every reading of it counts. A wrong reading only hides another part of the same Secret.

// maxNesting is how often a setting is read as a file again, as with JSON in an env file.
const maxNesting = 2

const quotedText = `"(?:[^"\\]|\\.)*"|'[^']*'`

var (
	// Each of these matches a key and its value, anywhere in a line.
	settingPatterns = []*regexp.Regexp{
		regexp.MustCompile(`([\w.-]+)["']?\s*[=:]\s*(` + quotedText + `|[^\s;,&"']+)`),                  // a=b c=d, and a=b&c=d
		regexp.MustCompile(`([\w.-]+)\s*=([^;]+)`),                                                      // a=b c;d=e
		regexp.MustCompile(`(?i)(pass\w*|secret\w*|token|key|bearer|basic)\s+(` + quotedText + `|\S+)`), // password b
		regexp.MustCompile(`<([\w.:-]+)[^<>]*>([^<]+)</`),                                               // <a>b</a>
		regexp.MustCompile(`[\[,]()\s*(` + quotedText + `)`),                                            // ["a", "b"]
		regexp.MustCompile(`^(?:[^:\s]*:){4}()(.+)`),                                                    // a line of .pgpass
	}
	quotedStart   = regexp.MustCompile(`^(?:` + quotedText + `)`)
	commentAtEnd  = regexp.MustCompile(`\s+(#|;|//).*`)
	continuedLine = regexp.MustCompile(`\\\r?\n[ \t]*`)
	escape        = regexp.MustCompile(`\\(u[0-9a-fA-F]{4}|.)`)

	credentialKey = regexp.MustCompile(`(?i)pass|pwd?\b|pin\b|secret|token|key\b|credential|auth\b`)
	switchValue   = regexp.MustCompile(`(?i)^(true|false|yes|no|on|off|null|none|enabled|disabled)$`)
	plainWord     = regexp.MustCompile(`^["']?[a-z]{1,12}["']?$`)
	ordinaryValue = regexp.MustCompile(`^(.{0,3}|\pL+|[\d.]+)$`)
)

// settings gathers the values inside a text.
type settings map[string]setting

type setting struct {
	// nesting is the least at which the value was read.
	nesting int
	// isCredential is set if the value is a plain word, and some key of it looks like a credential's.
	isCredential bool
}

// settingsOf returns the values in a text that is an env, properties, INI, TOML, YAML, JSON or XML file,
// or a connection string.
func settingsOf(text string) settings {
	found := settings{}
	if utf8.ValidString(text) {
		found.read(strings.TrimPrefix(text, textfile.ByteOrderMark), 0)
	}
	return found
}

func (s settings) read(text string, nesting int) {
	// A token has no settings, and neither has base64 with its padding.
	if nesting > maxNesting || !strings.ContainsAny(strings.TrimRight(text, "=\n"), "=:<[ \t\r\n") {
		return
	}
	s.readLines(text, nesting)
	if strings.Contains(text, "\\") {
		if joined := continuedLine.ReplaceAllString(text, ""); joined != text {
			s.readLines(joined, nesting)
		}
	}
	if strings.ContainsAny(text, ":[-") {
		for doc := range splitDocuments(text + "\n") {
			if root, _ := doc.parse(); root != nil && root.Kind != yaml.ScalarNode {
				s.readTree("", root, nesting)
			}
		}
	}
}

func (s settings) readLines(text string, nesting int) {
	for line := range strings.FieldsFuncSeq(text, func(r rune) bool { return r == '\n' || r == '\r' }) {
		line = strings.TrimSpace(line)
		if at := strings.IndexAny(line, "=:"); at >= 0 {
			s.addWritten(strings.TrimRight(line[:at], ` "'`), line[at+1:], nesting)
		} else if strings.ContainsAny(line, `"'`) || nesting > 0 {
			s.add("", strings.Trim(line, `"',`), maxNesting) // it may be part of a value of several lines
		}
		if !strings.ContainsAny(strings.TrimRight(line, "="), "=:<[, \t") {
			continue
		}
		for _, pattern := range settingPatterns {
			for _, match := range pattern.FindAllStringSubmatch(line, -1) {
				s.addWritten(match[1], match[2], maxNesting)
			}
		}
	}
}

// readTree does not follow aliases, whose values it meets at their anchors.
func (s settings) readTree(key string, node *yaml.Node, nesting int) {
	if node.Kind == yaml.ScalarNode {
		s.add(key, node.Value, nesting)
	}
	for i, child := range node.Content {
		if node.Kind == yaml.MappingNode && i%2 == 0 {
			key = child.Value
		} else {
			s.readTree(key, child, nesting)
		}
	}
}

// addWritten adds each value that a parser could make of the text after a key.
func (s settings) addWritten(key, written string, nesting int) {
	written = strings.TrimSpace(written)
	if strings.HasPrefix(written, "//") && !credentialKey.MatchString(key) {
		return // the key is the scheme of a URL
	}
	readings := []string{written}
	if strings.ContainsAny(written, " \t") {
		readings = append(readings, commentAtEnd.ReplaceAllString(written, ""))
	}
	if strings.HasPrefix(written, `"`) || strings.HasPrefix(written, "'") {
		readings = []string{strings.Trim(strings.ReplaceAll(written, `'\''`, "'"), `"',;`)}
		if quoted := quotedStart.FindString(written); quoted != "" {
			readings = append(readings, quoted[1:len(quoted)-1])
		}
	}
	for _, value := range readings {
		s.add(key, value, nesting)
		s.add(key, html.UnescapeString(value), nesting)
		if strings.Contains(value, `\`) {
			s.add(key, escape.ReplaceAllStringFunc(value, unescape), nesting)
		}
		if plain, err := url.PathUnescape(value); err == nil {
			s.add(key, plain, nesting)
		}
	}
}

func unescape(sequence string) string {
	if plain, err := strconv.Unquote(`"` + sequence + `"`); err == nil {
		return plain
	}
	return sequence[1:]
}

func (s settings) add(key, value string, nesting int) {
	if key == "auth" { // A Docker config holds user:password under this key, in base64.
		if login, err := base64.StdEncoding.DecodeString(value); err == nil {
			_, password, _ := strings.Cut(string(login), ":")
			s.add("password", password, maxNesting)
		}
	}
	if !isWorthHiding(key, value) {
		return
	}
	before, known := s[value]
	isCredential := before.isCredential || plainWord.MatchString(value) && credentialKey.MatchString(key)
	if known && before.nesting <= nesting {
		s[value] = setting{before.nesting, isCredential}
		return
	}
	s[value] = setting{nesting, isCredential}
	s.read(value, nesting+1)
}

// isWorthHiding spares settings such as WORKERS=3 and LEVEL=info, whose removal would garble every message.
func isWorthHiding(key, value string) bool {
	if !strings.ContainsFunc(value, func(r rune) bool { return unicode.IsLetter(r) || unicode.IsDigit(r) }) {
		return len(value) >= wordLength && credentialKey.MatchString(key)
	}
	bare := strings.Trim(value, `"',`)
	if switchValue.MatchString(bare) {
		return false
	}
	return len(bare) >= wordLength || !ordinaryValue.MatchString(bare) || credentialKey.MatchString(key)
}
