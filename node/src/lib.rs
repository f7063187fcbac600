//! The data folder, the mesh and the keyword index of Sirenia.
