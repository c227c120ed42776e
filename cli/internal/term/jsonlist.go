package term

// JSONList streams {"key":[…]}. It prints nothing before its first item or its
// end, so that an early error leaves stdout empty.
type JSONList struct {
	out     *Output
	key     string
	Started bool
}

// Add prints one item.
func (l *JSONList) Add(item any) {
	if l.Started {
		l.out.Printf(",")
	}
	l.start()
	l.out.Put(l.out.Encode(item))
}

func (l *JSONList) start() {
	if !l.Started {
		l.Started = true
		l.out.Printf(`{"%s":[`, l.key)
	}
}

// End closes the list and its object.
func (l *JSONList) End() {
	l.start()
	l.out.Printf("]}\n")
}

// NewJSONList starts a list under key.
func NewJSONList(out *Output, key string) *JSONList { return &JSONList{out: out, key: key} }
