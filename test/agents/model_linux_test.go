package agents

import (
	"crypto/rand"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"strings"
	"sync"
)

// object is JSON for a client.
type object = map[string]any

// call is a use of a tool, in a client's own terms.
type call struct {
	id, tool, namespace string
	input               object
	freeform            string // In place of input.
}

// turn is what the model answers once. With no calls, it says that it is done.
type turn []call

// model gives each conversation the turns of its script, in order. A conversation is known by a word in its prompt.
type model struct {
	mutex   sync.Mutex
	markers []string // The first that a request holds is its own.
	scripts map[string][]turn
	calls   int
	last    string // The latest request that offered tools.
}

func (m *model) expect(marker string, turns ...turn) {
	m.mutex.Lock()
	defer m.mutex.Unlock()
	m.markers = append([]string{marker}, m.markers...)
	m.scripts[marker] = turns
}

func (m *model) next(request string) turn {
	m.mutex.Lock()
	defer m.mutex.Unlock()
	if !strings.Contains(request, `"tools":[{`) { // It asks for a title, or the like.
		return nil
	}
	m.last = request
	for _, marker := range m.markers {
		script := m.scripts[marker]
		if !strings.Contains(request, marker) {
			continue
		}
		if len(script) == 0 {
			return nil
		}
		m.scripts[marker] = script[1:]
		for i := range script[0] {
			m.calls++
			script[0][i].id = fmt.Sprint("call_", m.calls)
		}
		return script[0]
	}
	return nil
}

func (m *model) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	body, _ := io.ReadAll(r.Body) // What is cut short matches no script.
	var speak func(stream, turn)
	switch path := r.URL.Path; {
	case path == "/v1/messages":
		speak = speakAnthropic
	case path == "/v1/responses":
		speak = speakResponses
	case path == "/v1/chat/completions":
		speak = speakChat
	case strings.HasSuffix(path, ":streamGenerateContent"):
		speak = speakGemini
	default:
		http.NotFound(w, r)
		return
	}
	w.Header().Set("Content-Type", "text/event-stream")
	speak(stream{w}, m.next(string(body)))
}

// stream sends server-sent events.
type stream struct{ io.Writer }

func (s stream) data(fields object) { fmt.Fprintf(s, "data: %s\n\n", encode(fields)) }

func (s stream) event(kind string, fields object) {
	fields["type"] = kind
	fmt.Fprintf(s, "event: %s\n", kind)
	s.data(fields)
}

func encode(fields object) string {
	text, _ := json.Marshal(fields) // It holds only plain values.
	return string(text)
}

func speakAnthropic(s stream, calls turn) {
	usage := object{"input_tokens": 1, "output_tokens": 1}
	s.event("message_start", object{"message": object{"id": "msg_" + rand.Text(), "type": "message", "role": "assistant", "model": "mock", "content": []object{}, "usage": usage}})
	block := func(i int, start, delta object) {
		s.event("content_block_start", object{"index": i, "content_block": start})
		s.event("content_block_delta", object{"index": i, "delta": delta})
		s.event("content_block_stop", object{"index": i})
	}
	reason := "tool_use"
	if len(calls) == 0 {
		reason = "end_turn"
		block(0, object{"type": "text", "text": ""}, object{"type": "text_delta", "text": "Done."})
	}
	for i, c := range calls {
		block(i, object{"type": "tool_use", "id": c.id, "name": c.tool, "input": object{}}, object{"type": "input_json_delta", "partial_json": encode(c.input)})
	}
	s.event("message_delta", object{"delta": object{"stop_reason": reason}, "usage": usage})
	s.event("message_stop", object{})
}

func speakResponses(s stream, calls turn) {
	response := object{"id": "resp_" + rand.Text()}
	s.event("response.created", object{"response": response})
	if len(calls) == 0 {
		s.event("response.output_item.done", object{"item": object{"type": "message", "role": "assistant", "content": []object{{"type": "output_text", "text": "Done."}}}})
	}
	for _, c := range calls {
		item := object{"type": "function_call", "call_id": c.id, "name": c.tool, "arguments": encode(c.input)}
		if c.freeform != "" {
			item = object{"type": "custom_tool_call", "call_id": c.id, "name": c.tool, "input": c.freeform}
		}
		if c.namespace != "" {
			item["namespace"] = c.namespace
		}
		s.event("response.output_item.done", object{"item": item})
	}
	s.event("response.completed", object{"response": response})
}

func speakChat(s stream, calls turn) {
	delta, reason := object{"role": "assistant", "content": "Done."}, "stop"
	if len(calls) > 0 {
		var list []object
		for i, c := range calls {
			list = append(list, object{"index": i, "id": c.id, "type": "function", "function": object{"name": c.tool, "arguments": encode(c.input)}})
		}
		delta, reason = object{"role": "assistant", "tool_calls": list}, "tool_calls"
	}
	s.data(object{"id": "chat", "choices": []object{{"index": 0, "delta": delta}}})
	s.data(object{"id": "chat", "choices": []object{{"index": 0, "delta": object{}, "finish_reason": reason}}})
	fmt.Fprint(s, "data: [DONE]\n\n")
}

func speakGemini(s stream, calls turn) {
	var parts []object
	for _, c := range calls {
		parts = append(parts, object{"functionCall": object{"name": c.tool, "args": c.input}})
	}
	if len(calls) == 0 {
		parts = []object{{"text": "Done."}}
	}
	s.data(object{"candidates": []object{{"content": object{"role": "model", "parts": parts}, "finishReason": "STOP"}}})
}
