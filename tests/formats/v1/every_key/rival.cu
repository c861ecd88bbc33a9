// Stands for a rival.
void launch(Plan) {}
