package objects

// Tag is an annotation on an object of any kind.
type Tag struct {
	Kind    Kind
	Target  ID
	Size    int64 // of the file, when Kind is KindChunk or KindList
	Name    string
	Tagger  Signature
	Message string
	Origin  Origin
}

func decodeTag(d *decoder) Tag {
	t := Tag{
		Kind:    Kind(d.UintUpTo(255)),
		Target:  d.id(),
		Size:    d.size(),
		Name:    d.string(),
		Tagger:  d.signature(),
		Message: d.string(),
		Origin:  d.origin(),
	}
	isFile := t.Kind <= KindList
	if !t.Kind.Valid() || isFile && t.Kind != (Blob{Size: t.Size}).Kind() || !isFile && t.Size != 0 {
		d.Fail("its target's kind and size do not fit")
	}
	return t
}

// WriteTag stores t.
func WriteTag(w Writer, t Tag) (ID, error) {
	b := appendUint(append(appendUint(nil, t.Kind), t.Target[:]...), t.Size)
	b = appendString(appendSignature(appendString(b, t.Name), t.Tagger), t.Message)
	return save(w, KindTag, appendOrigin(b, t.Origin), decodeTag)
}

// ReadTag loads a tag object.
func ReadTag(r Reader, id ID) (Tag, error) { return load(r, KindTag, id, decodeTag) }
