// Package token keeps the credential by which the webhook knows the API server: a random last segment
// of the webhook's path. An API server shows no other credential unless its administrator has given it one.
package token

import (
	"crypto/rand"
	"crypto/subtle"
	"encoding/hex"
	"errors"
	"path"
	"regexp"
	"strings"
	"time"
)

// overlap is how long a token is accepted after it has been replaced.
const overlap = 2 * time.Minute

// A token must never reach a log or an error.
type token string

var (
	anyToken  = regexp.MustCompile(`[0-9a-f]{32,128}`)
	tokenForm = regexp.MustCompile("^" + anyToken.String() + "$")
)

func newToken() token {
	secret := make([]byte, 32)
	_, _ = rand.Read(secret) // It never fails.
	return token(hex.EncodeToString(secret))
}

func parse(text string) (token, error) {
	text = strings.TrimSpace(text)
	if !tokenForm.MatchString(text) {
		return "", errors.New("a token is 32 to 128 lower-case hexadecimal digits")
	}
	return token(text), nil
}

// of returns what stands in a token's place in a path or URL.
func of(address string) token { return token(path.Base(address)) }

// in returns the path or URL with this token at its end, in place of any other.
func (t token) in(address string) string {
	address = strings.TrimSuffix(address, "/")
	if last := of(address); tokenForm.MatchString(string(last)) {
		address = strings.TrimSuffix(address, "/"+string(last))
	}
	return address + "/" + string(t)
}

func (t token) equal(other token) bool {
	return subtle.ConstantTimeCompare([]byte(t), []byte(other)) == 1
}

// accepted are the tokens that a replica takes. It is never modified.
type accepted struct {
	current token
	// previous is empty unless the replica has seen current replace it, which was at since.
	previous token
	since    time.Time
}

func (a accepted) has(presented token, now time.Time) bool {
	overlaps := a.previous != "" && now.Sub(a.since) < overlap
	return a.current.equal(presented) || overlaps && a.previous.equal(presented)
}
