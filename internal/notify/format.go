package notify

import (
	"encoding/json"
	"fmt"
	"strings"

	"github.com/restamp/restamp/internal/api"
)

// A Format is the shape of a post's body.
type Format string

// The formats.
const (
	JSON Format = "json"
	// Slack is for an incoming webhook.
	Slack Format = "slack"
	// Teams is for a webhook of the Workflows app.
	Teams Format = "teams"
)

// These keep a text within the 3,000 characters of a Slack section, which is the tightest limit.
const (
	maxLines    = 20
	maxLineSize = 900
	maxTextSize = 2900
)

type object = map[string]any

func (f Format) encode(batch []Message) ([]byte, error) {
	switch f {
	case Slack:
		return json.Marshal(slackMessage(headline(batch), lines(batch)))
	case Teams:
		return json.Marshal(teamsMessage(headline(batch), lines(batch)))
	default:
		return json.Marshal(object{"notifications": batch})
	}
}

// slackMessage keeps names out of the top-level text, which Slack parses for links and mentions.
func slackMessage(headline string, lines []string) object {
	block := func(kind, text string) object {
		return object{"type": kind, "text": object{"type": "plain_text", "text": text, "emoji": false}}
	}
	return object{
		"text":   headline,
		"blocks": []object{block("header", headline), block("section", strings.Join(lines, "\n"))},
	}
}

// teamsMessage uses TextRuns, since a TextBlock is read as Markdown.
func teamsMessage(headline string, lines []string) object {
	paragraph := func(text, weight string) object {
		return object{"type": "RichTextBlock", "inlines": []object{{"type": "TextRun", "text": text, "weight": weight}}}
	}
	body := []object{paragraph(headline, "bolder")}
	for _, line := range lines {
		body = append(body, paragraph(line, "default"))
	}
	return object{"type": "message", "attachments": []object{{
		"contentType": "application/vnd.microsoft.card.adaptive",
		"contentUrl":  nil,
		"content": object{
			"$schema": "http://adaptivecards.io/schemas/adaptive-card.json",
			"type":    "AdaptiveCard",
			"version": "1.2",
			"body":    body,
		},
	}}}
}

// headline counts the whole batch.
func headline(batch []Message) string {
	counts := map[Event]int{}
	for _, m := range batch {
		counts[m.Event]++
	}
	var parts []string
	for _, event := range Events() {
		if counts[event] > 0 {
			parts = append(parts, fmt.Sprintf("%d %s", counts[event], event))
		}
	}
	return "restamp rollouts: " + strings.Join(parts, ", ")
}

// lines spells as many messages as fit, the most urgent first.
func lines(batch []Message) []string {
	var lines []string
	size := 0
	for _, event := range Events() {
		for _, m := range batch {
			if m.Event != event {
				continue
			}
			line := fmt.Sprintf("%.*s", maxLineSize, m.line())
			size += len(line) + 1
			if size > maxTextSize || len(lines) == maxLines {
				return append(lines, fmt.Sprintf("and %d more", len(batch)-len(lines)))
			}
			lines = append(lines, line)
		}
	}
	return lines
}

func (m Message) line() string {
	workload := fmt.Sprintf("%s %s/%s", m.Kind, m.Namespace, m.Name)
	if m.Reload {
		workload = "the reload of " + workload
	}
	if m.WaitsFor != "" {
		workload += " (" + string(m.WaitsFor) + ")"
	}
	if m.Pod != "" {
		workload += " at the pod " + m.Pod
	}
	sources := strings.Join(m.Sources, ", ")
	if m.MoreSources > 0 {
		sources += fmt.Sprintf(" and %d more", m.MoreSources)
	}
	if changes := api.DescribeChanges(m.Changes); changes != "" && m.Event != Halted {
		sources += " (" + changes + ")"
	}
	if m.RollsBack {
		sources += "; restamp rolls it back"
	}
	switch {
	case sources == "":
		return fmt.Sprintf("%s: %s", m.Event, workload)
	case m.Event == Halted:
		return fmt.Sprintf("%s: the other dependents of %s, since %s failed", m.Event, sources, workload)
	default:
		return fmt.Sprintf("%s: %s, for %s", m.Event, workload, sources)
	}
}
