// Package markdown makes text inert in the Markdown of GitHub and GitLab: it shows as it is, and formats, links to or
// mentions nothing.
package markdown

import (
	"regexp"
	"strings"
	"unicode"
)

// breaker has no width. It is for what a backslash cannot stop, since the forges look for it in the rendered text.
const breaker = "\u200b"

var (
	special = regexp.MustCompile("[\\\\`*_\\[\\]<>&|~#$!{}]")
	// The first group of each is what a breaker goes after: a mention or an address, a reference, a URL, and an emoji.
	live = []*regexp.Regexp{
		regexp.MustCompile(`(@)()`),
		regexp.MustCompile(`([#!&$%~]|(?i:GH-))([\w"])`),
		regexp.MustCompile(`(:|(?i:www))(//|\.)`),
		regexp.MustCompile(`(:)([\w+-]+:)`),
	}
	// blockStart would begin a list, underline a heading, or be one of GitLab's quick actions.
	blockStart = regexp.MustCompile(`^(\d*)([-+=/:]|[.)](?: |$))`)
	backticks  = regexp.MustCompile("`+")
)

// Text returns text as one line of prose. It is safe at the start of a line and in a table's cell.
func Text(text string) string {
	text = strings.TrimSpace(clean(text, false))
	for _, pattern := range live {
		// Matches can overlap, as in ":a:b:".
		for range 2 {
			text = pattern.ReplaceAllString(text, "${1}"+breaker+"${2}")
		}
	}
	text = strings.ReplaceAll(text, breaker+breaker, breaker)
	return blockStart.ReplaceAllString(special.ReplaceAllString(text, `\$0`), `${1}\${2}`)
}

// Code returns text as code within a line. It is safe in a table's cell.
func Code(text string) string {
	// A table's cell ends at a bar even within code, and outside a table a backslash would show. So bars stand between spans.
	parts := strings.Split(clean(text, false), "|")
	for i, part := range parts {
		if part == "" {
			continue
		}
		fence := fenceFor(part, 1)
		if strings.TrimSpace(part) != "" && strings.Trim(part, "` ") != part {
			part = " " + part + " "
		}
		parts[i] = fence + part + fence
	}
	return strings.Join(parts, `\|`)
}

// Block returns text as a fenced block, which ends in a newline. It must start a line. The language may be empty.
func Block(language, text string) string {
	text = strings.TrimRight(clean(strings.ReplaceAll(text, "\r\n", "\n"), true), "\n")
	fence := fenceFor(text, 3)
	return fence + language + "\n" + text + "\n" + fence + "\n"
}

// fenceFor returns a run of backticks that is longer than any in the text.
func fenceFor(text string, least int) string {
	for _, run := range backticks.FindAllString(text, -1) {
		least = max(least, len(run)+1)
	}
	return strings.Repeat("`", least)
}

func clean(text string, keepLines bool) string {
	return strings.Map(func(r rune) rune {
		switch {
		case keepLines && (r == '\n' || r == '\t'):
			return r
		case r == '\n' || r == '\r' || r == '\t' || r == '\u2028' || r == '\u2029':
			return ' '
		case unicode.IsControl(r) || unicode.Is(unicode.Bidi_Control, r):
			return unicode.ReplacementChar
		}
		return r
	}, strings.ToValidUTF8(text, string(unicode.ReplacementChar)))
}
