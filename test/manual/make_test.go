package manual_test

import (
	"regexp"
	"slices"
	"testing"
)

var (
	makeTarget   = regexp.MustCompile(`(?m)^([a-z][a-z0-9-]*):`)
	makeVariable = regexp.MustCompile(`\$\(([A-Z_]+)[):]`)
)

func TestMakeTargetsAndVariablesExist(t *testing.T) {
	t.Parallel()
	makefile := readFile(t, "Makefile")
	targets, variables := captures(makeTarget, makefile), captures(makeVariable, makefile)
	for _, p := range pages(t) {
		for _, c := range p.commands("make") {
			for _, arg := range c[1:] {
				name, known := arg, targets
				if match := assignment.FindStringSubmatch(arg); match != nil {
					name, known = match[1], variables
				}
				if !slices.Contains(known, name) {
					t.Errorf("%s: %s: the Makefile has no %s", p.path, c, name)
				}
			}
		}
	}
}
