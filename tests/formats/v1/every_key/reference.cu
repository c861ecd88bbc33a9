// Stands for the reference.
void launch(Plan) {}
