//! Corpus indexes, CQL and the analyses of Sirenia.
