package notify

import (
	"bytes"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"net/http"
	"os"
	"strconv"
	"strings"
	"syscall"
	"time"
)

const (
	postTimeout   = 10 * time.Second
	maxRetryAfter = 5 * time.Minute
)

// An endpoint is an address to post to. The address is a credential, so no text
// that may quote it leaves this file: neither net/http's errors nor a reply's body.
type endpoint struct {
	urlFile string
	client  http.Client
}

func newEndpoint(urlFile string) *endpoint {
	return &endpoint{urlFile: urlFile, client: http.Client{
		Timeout: postTimeout,
		// A redirect would hand the address on, as the Referer.
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}}
}

// A postError is safe to log.
type postError struct {
	reason string
	// final is whether another attempt would fare the same.
	final      bool
	retryAfter time.Duration
}

func (e *postError) Error() string { return e.reason }

// post reads the address anew, and so follows a Secret that is created late or rotated.
func (e *endpoint) post(ctx context.Context, body []byte) *postError {
	content, err := os.ReadFile(e.urlFile)
	if err != nil {
		return &postError{reason: "reading the address: " + err.Error()}
	}
	address := strings.Trim(string(content), "\ufeff \t\r\n\"'")
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, address, bytes.NewReader(body))
	if err != nil || request.URL.Host == "" || request.URL.Scheme != "https" && request.URL.Scheme != "http" {
		return &postError{reason: e.urlFile + " does not hold one address that starts with https:// or http://", final: true}
	}
	request.Header.Set("Content-Type", "application/json")
	request.Header.Set("User-Agent", "restamp")

	reply, err := e.client.Do(request)
	if err != nil {
		return &postError{reason: describe(err)}
	}
	defer reply.Body.Close()
	status := reply.StatusCode
	if status >= http.StatusOK && status < http.StatusMultipleChoices {
		return nil
	}
	return &postError{
		reason: fmt.Sprintf("the endpoint answered %d %s", status, http.StatusText(status)),
		final: status < http.StatusInternalServerError && status != http.StatusTooManyRequests &&
			status != http.StatusRequestTimeout,
		retryAfter: retryAfter(reply.Header.Get("Retry-After"), time.Now()),
	}
}

// describe words an error by its type alone.
func describe(err error) string {
	if _, ok := errors.AsType[*net.DNSError](err); ok {
		return "the endpoint's host name does not resolve"
	}
	if _, ok := errors.AsType[*tls.CertificateVerificationError](err); ok {
		return "the endpoint's certificate is not trusted"
	}
	if os.IsTimeout(err) {
		return "the endpoint did not answer in time"
	}
	if errno, ok := errors.AsType[syscall.Errno](err); ok {
		return "calling the endpoint: " + errno.Error()
	}
	return "the endpoint gave no valid answer"
}

// retryAfter reads the header as seconds or as a date.
func retryAfter(header string, now time.Time) time.Duration {
	var wait time.Duration
	if seconds, err := strconv.ParseUint(header, 10, 32); err == nil {
		wait = time.Duration(seconds) * time.Second
	} else if date, err := http.ParseTime(header); err == nil {
		wait = date.Sub(now)
	}
	return min(max(wait, 0), maxRetryAfter)
}
