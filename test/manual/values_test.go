package manual_test

import (
	"path"
	"regexp"
	"slices"
	"strings"
	"testing"

	"sigs.k8s.io/yaml"
)

const chart = "manifests/chart"

var valueFlags = []string{"--set", "--set-string", "--set-file", "--values", "-f"}

func TestValuesInCommandsRender(t *testing.T) {
	t.Parallel()
	wantValuesInCommandsToRender(t, pages(t))
}

func wantValuesInCommandsToRender(t *testing.T, manual []page) {
	t.Helper()
	dir := newWorkdir(t)
	// These stand for the reader's own files.
	dir.write(t, "ca.crt", "-----BEGIN CERTIFICATE-----\n")
	dir.write(t, "common.yaml", "{}")

	for _, p := range manual {
		// A sentence may give just the flag to add.
		for _, c := range slices.Concat(installs(p), p.commands("--set")) {
			if _, err := dir.run(t, template(c)); err != nil {
				t.Errorf("%s: %s: %v", p.path, c, err)
			}
		}
	}
}

func TestValuesBlocksRender(t *testing.T) {
	t.Parallel()
	wantValuesBlocksToRender(t, pages(t))
}

// A YAML block that is no Kubernetes object, or part of one, is taken for chart values.
func wantValuesBlocksToRender(t *testing.T, manual []page) {
	t.Helper()
	dir := newWorkdir(t)
	for _, p := range manual {
		for _, text := range p.blocksIn("yaml") {
			for document := range strings.SplitSeq(text, "\n---\n") {
				var fields map[string]any
				err := yaml.UnmarshalStrict([]byte(document), &fields)
				if err == nil && fields["apiVersion"] == nil && fields["metadata"] == nil && fields["spec"] == nil {
					dir.write(t, "block.yaml", document)
					_, err = dir.run(t, template(command{"--values", "block.yaml"}))
				}
				if err != nil {
					t.Errorf("%s: %v in:\n%s", p.path, err, document)
				}
			}
		}
	}
}

// These pages go on to label only a namespace, which takes both flags to have an effect.
func TestFirstExamplesOptInByNamespace(t *testing.T) {
	t.Parallel()
	dir := newWorkdir(t)
	for _, name := range []string{"README.md", "docs/install.md", "docs/opting-in.md"} {
		commands := installs(readPage(t, name))
		if len(commands) == 0 {
			t.Fatalf("%s does not install the chart", name)
		}
		manifests, err := dir.run(t, template(commands[0]))
		if err != nil {
			t.Fatalf("%s: %v", name, err)
		}
		for _, flag := range []string{`--opt-in=\S*namespace`, `--config-selector=owner!=helm`} {
			if !regexp.MustCompile(flag).MatchString(manifests) {
				t.Errorf("%s: %s: restamp does not get %s", name, commands[0], flag)
			}
		}
	}
}

// installs returns the commands that install or upgrade restamp's own chart.
func installs(p page) []command {
	return slices.DeleteFunc(p.commands("helm"), func(c command) bool {
		return !slices.ContainsFunc(c, func(word string) bool { return path.Clean(word) == chart })
	})
}

// template returns the command that renders the chart with the values of c.
func template(c command) command {
	rendering := command{"helm", "template", "restamp", chart, "--namespace", "restamp-system"}
	for i, word := range c {
		flag, _, joined := strings.Cut(word, "=")
		switch {
		case !slices.Contains(valueFlags, flag):
		case joined:
			rendering = append(rendering, word)
		case i+1 < len(c):
			rendering = append(rendering, word, c[i+1])
		}
	}
	return rendering
}
