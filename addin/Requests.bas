Attribute VB_Name = "Requests"
' All that Python reads from a sheet or does to one, each in one call. Formulas and number formats
' mean the same in every language of Excel only when VBA handles them.
Option Explicit

' The answer is an array: the text of any error, and then the results. An unhandled error would
' open a VBA dialog, and leave Python waiting.
Public Function Serve(ByVal action As String, ByVal bookName As String, ByVal sheetName As String, ByVal detail As Variant, ByVal values As Variant, ByVal formulas As String, ByVal orders As String) As Variant
    If IsFromFormula() Then Exit Function
    On Error GoTo failed
    Serve = Array("")
    Select Case action
        Case "chosen": Serve = Array("", ChosenPaths())
        Case "separators": Serve = Array("", Application.International(xlDecimalSeparator), Application.International(xlListSeparator))
        Case "location": Serve = Array("", Workbooks(bookName).FullName)
        Case "sheet_names": Serve = Array("", SheetNames(Workbooks(bookName)))
        Case "add_sheet": AddSheet Workbooks(bookName), sheetName, detail
        Case "drop_from_formulas": DropFromFormulas Workbooks(bookName), detail
        Case "save_copy": Workbooks(bookName).SaveCopyAs detail
        Case "close": Workbooks(bookName).Close False
        Case Else: Serve = OnSheet(action, Workbooks(bookName).Worksheets(sheetName), detail, values, formulas, orders)
    End Select
    Exit Function
failed:
    Serve = Array(Err.Description & " (" & Err.Number & ")")
End Function

Private Function OnSheet(ByVal action As String, ByVal target As Worksheet, ByVal detail As Variant, ByVal values As Variant, ByVal formulas As String, ByVal orders As String) As Variant
    OnSheet = Array("")
    Select Case action
        Case "read": OnSheet = Array("", FromA1(target, detail).Value, SheetLooks(FromA1(target, detail)))
        Case "read_exactly": OnSheet = Array("", FromA1(target, detail).Value2)
        Case "formulas": OnSheet = FormulaBlocks(FromA1(target, detail))
        Case "has_comments": OnSheet = Array("", HasComments(target))
        Case "copy_sheet": CopySheet target, detail
        Case "show": ShowSheet target
        Case "paint": PaintSheet target, detail
        Case "write"
            LiftFilter target
            PutCells target, detail, values, formulas
        Case "replace"
            LiftFilter target
            target.Cells.Clear
            PutCells target, detail, values, formulas
            PaintSheet target, orders
        Case Else: Err.Raise 5
    End Select
End Function

' Replace keeps an array formula's cells. A sheet with no formulas, or a protected one, is an error.
Private Sub DropFromFormulas(ByVal book As Workbook, ByVal text As String)
    Dim one As Worksheet, alerts As Boolean
    On Error Resume Next
    ' Excel may otherwise say, for each sheet, that it found nothing to replace.
    alerts = Application.DisplayAlerts
    Application.DisplayAlerts = False
    For Each one In book.Worksheets
        one.UsedRange.SpecialCells(xlCellTypeFormulas).Replace What:=text, Replacement:="", LookAt:=xlPart, MatchCase:=False
    Next one
    Application.DisplayAlerts = alerts
End Sub

' No sheet can have a colon in its name.
Private Function SheetNames(ByVal book As Workbook) As String
    Dim one As Object
    SheetNames = ":"
    For Each one In book.Worksheets
        SheetNames = SheetNames & one.Name & ":"
    Next one
End Function

' Up to the last used cell, or only the top rows if mostRows is above 0.
Private Function FromA1(ByVal target As Worksheet, ByVal mostRows As Long) As Range
    Dim used As Range, down As Long
    Set used = target.UsedRange
    down = used.Row + used.Rows.Count - 1
    If mostRows > 0 And mostRows < down Then down = mostRows
    Set FromA1 = target.Range("A1").Resize(down, used.Column + used.Columns.Count - 1)
End Function

' As an answer: the row, the column and the formulas of each block that has only formulas.
Private Function FormulaBlocks(ByVal area As Range) As Variant
    Dim blocks As Collection, block As Variant, answer() As Variant, last As Long
    Set blocks = New Collection
    FindFormulas area, blocks
    ReDim answer(0 To 3 * blocks.Count)
    answer(0) = ""
    For Each block In blocks
        answer(last + 1) = block.Row
        answer(last + 2) = block.Column
        answer(last + 3) = block.Formula
        last = last + 3
    Next block
    FormulaBlocks = answer
End Function

Private Sub FindFormulas(ByVal area As Range, ByVal blocks As Collection)
    Dim has As Variant
    has = area.HasFormula
    If IsNull(has) Then
        FindFormulas FirstHalf(area), blocks
        FindFormulas SecondHalf(area), blocks
    ElseIf has Then
        blocks.Add area
    End If
End Sub

Private Function HasComments(ByVal target As Object) As Boolean
    HasComments = target.Comments.Count > 0
    ' Excel 2016 has no threaded comments.
    On Error Resume Next
    If Not HasComments Then HasComments = target.CommentsThreaded.Count > 0
End Function

' Each line of formulas is an address, a tab and a formula.
Private Sub PutCells(ByVal target As Worksheet, ByVal address As String, ByVal values As Variant, ByVal formulas As String)
    Dim entry As Variant, parts As Variant
    target.Range(address).Value = values
    For Each entry In Split(formulas, vbLf)
        parts = Split(entry, vbTab, 2)
        target.Range(parts(0)).Formula = parts(1)
    Next entry
End Sub

' Excel passes over rows that a filter hides, and puts a block's values in the wrong ones.
Private Sub LiftFilter(ByVal target As Worksheet)
    ' It is an error if nothing is filtered.
    On Error Resume Next
    target.ShowAllData
End Sub

Private Sub AddSheet(ByVal book As Workbook, ByVal sheetName As String, ByVal hidden As Boolean)
    Dim added As Worksheet
    Set added = book.Worksheets.Add(After:=book.Sheets(book.Sheets.Count))
    added.Name = sheetName
    If hidden Then added.Visible = xlSheetHidden
End Sub

' After a hidden sheet, Excel may put the copy elsewhere, so it is found by its new name.
Private Sub CopySheet(ByVal target As Worksheet, ByVal copyName As String)
    Dim book As Workbook, known As String, one As Object
    Set book = target.Parent
    known = SheetNames(book)
    target.Copy After:=book.Sheets(book.Sheets.Count)
    For Each one In book.Worksheets
        If InStr(known, ":" & one.Name & ":") = 0 Then one.Name = copyName
    Next one
End Sub

' A sheet that the user has hidden stays hidden.
Private Sub ShowSheet(ByVal target As Worksheet)
    On Error Resume Next
    target.Parent.Activate
    target.Activate
End Sub
