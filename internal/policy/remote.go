package policy

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/url"
)

// client follows no redirect, which could turn the question into a GET with no input.
var client = &http.Client{CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }}

// remote decides by the document at an OPA server's endpoint.
func remote(endpoint *url.URL) evaluator {
	// By default OPA takes a built-in that fails for undefined, so that "not denied" would allow.
	strict := *endpoint
	query := strict.Query()
	query.Set("strict-builtin-errors", "true")
	strict.RawQuery = query.Encode()

	return evaluator{name: endpoint.Redacted(), allows: func(ctx context.Context, in Input) (bool, error) {
		body, err := json.Marshal(map[string]any{"input": in.document()})
		if err != nil {
			return false, err
		}
		request, err := http.NewRequestWithContext(ctx, http.MethodPost, strict.String(), bytes.NewReader(body))
		if err != nil {
			return false, err
		}
		request.Header.Set("Content-Type", "application/json")
		response, err := client.Do(request)
		if err != nil {
			return false, err
		}
		defer response.Body.Close()
		if response.StatusCode != http.StatusOK {
			return false, failureOf(response)
		}
		// A map, because a struct would also take "Allow", which is another rule.
		var reply struct {
			Result map[string]json.RawMessage `json:"result"`
		}
		if err := json.NewDecoder(io.LimitReader(response.Body, maxSize)).Decode(&reply); err != nil {
			return false, fmt.Errorf(`the reply is not of the form {"result":{"allow":true}}: %w`, err)
		}
		return string(reply.Result["allow"]) == "true", nil
	}}
}

// failureOf describes a reply that is not 200, with OPA's reason if it gives one.
func failureOf(response *http.Response) error {
	var reply struct {
		Errors []struct {
			Message string `json:"message"`
		} `json:"errors"`
	}
	err := json.NewDecoder(io.LimitReader(response.Body, maxSize)).Decode(&reply)
	if err != nil || len(reply.Errors) == 0 {
		return fmt.Errorf("the server answered %s", response.Status)
	}
	return fmt.Errorf("the server answered %s: %.200q", response.Status, reply.Errors[0].Message)
}
