package notify

import (
	"encoding/json"
	"fmt"
	"strings"
)

// Slack takes 50 blocks, each with 3,000 characters of text. A message that people read needs fewer.
const (
	slackTextLimit = 3000
	slackRows      = 20
)

type slackText struct {
	Type  string `json:"type"`
	Text  string `json:"text"`
	Emoji bool   `json:"emoji"`
}

type slackBlock struct {
	Type string    `json:"type"`
	Text slackText `json:"text"`
}

// slackEscapes are the three that Slack asks for. The spaces of no width keep it, and the chat servers that take its
// format, from making a mention of "@channel" or a link of a bare URL.
var slackEscapes = strings.NewReplacer(
	"&", "&amp;", "<", "&lt;", ">", "&gt;", "@", "@\u200b", "://", ":\u200b//", "www.", "www\u200b.", "](", "]\u200b(",
)

// slackMessage has only plain text. Its field "text" is what a phone's notification shows, and stands by itself.
func slackMessage(s summary) []byte {
	title := s.outcome.mark() + " " + s.title()
	if len(s.rows) > 1 {
		title += " (" + s.counts() + ")"
	}
	var blocks []slackBlock
	add := func(lines ...string) {
		if text := slackPlain(lines...); text != "" {
			blocks = append(blocks, slackBlock{"section", slackText{Type: "plain_text", Text: text}})
		}
	}
	add(title)
	add(s.Problem)
	for _, r := range s.rows[:min(len(s.rows), slackRows)] {
		add(r.outcome.mark() + " " + r.line())
	}
	if more := len(s.rows) - slackRows; more > 0 {
		add(fmt.Sprintf("… and %d more", more))
	}
	add(s.origin(), s.Source)
	message, _ := json.Marshal(struct { // text always encodes
		Text        string       `json:"text"`
		Blocks      []slackBlock `json:"blocks"`
		Markup      bool         `json:"mrkdwn"`
		UnfurlLinks bool         `json:"unfurl_links"`
		UnfurlMedia bool         `json:"unfurl_media"`
	}{Text: slackPlain(title, s.origin(), s.cause()), Blocks: blocks})
	return message
}

// slackPlain escapes lines, and cuts them to the limit between two escapes. It counts bytes, which are never fewer than
// the characters that Slack counts.
func slackPlain(lines ...string) string {
	var kept []string
	for _, line := range lines {
		if line = oneLine(line, 700); line != "" {
			kept = append(kept, line)
		}
	}
	text := slackEscapes.Replace(strings.Join(kept, "\n"))
	if len(text) <= slackTextLimit {
		return text
	}
	text = strings.ToValidUTF8(text[:slackTextLimit-len("…")], "")
	if start := strings.LastIndex(text, "&"); start > strings.LastIndex(text, ";") {
		text = text[:start]
	}
	return text + "…"
}
